package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
)

// background is a run of spraycan whose standard error goes to a file.
type background struct {
	*exec.Cmd
	p    *project
	name string
}

func (p *project) prepare(name string, args ...string) *background {
	return &background{p.Command(p.Binary, args...), p, name}
}

func (b *background) start() *background {
	b.p.Start(b.Cmd, b.name+".log")
	return b
}

func (p *project) startBuild(output string) *background {
	return p.prepare(output, "build", "--key", p.Key, "--cache", "c", "-o", output).start()
}

func (p *project) until(what string, holds func() bool) {
	p.T.Helper()
	require.Eventually(p.T, holds, patience, 2*time.Millisecond, what)
}

func (b *background) log() string { return b.p.Read(b.name + ".log") }

// stop sends a signal, and requires that it ends the run as a failure.
func (b *background) stop(signal syscall.Signal) {
	b.p.T.Helper()
	if signal == syscall.SIGINT {
		require.Equal(b.p.T, 1, b.ctrlC())
		return
	}
	require.NoError(b.p.T, b.Process.Signal(signal))
	require.Error(b.p.T, b.Wait())
}

// ctrlC requires that SIGINT ends the run within a second, and returns the exit code. On an idle
// machine that is the clock's second. Left out is only time in which the machine did not let the
// test run either, or in which the run waited for the disk.
func (b *background) ctrlC() int {
	const tick, slack = 10 * time.Millisecond, 2 * time.Millisecond
	t, ended := b.p.T, make(chan error, 1)
	t.Helper()
	start := time.Now()
	require.NoError(t, b.Process.Signal(syscall.SIGINT))
	go func() { ended <- b.Wait() }()
	for counted, last := time.Duration(0), start; counted < time.Second && time.Since(start) < patience; {
		select {
		case <-ended:
			t.Logf("%s stopped after %s, of which %s count", b.name, time.Since(start), counted)
			return b.ProcessState.ExitCode()
		case <-time.After(tick):
		}
		if !b.waitsForDisk() {
			counted += min(time.Since(last), tick+slack)
		}
		last = time.Now()
	}
	_ = b.Process.Kill()
	<-ended
	require.FailNow(t, "Ctrl-C took over a second", "%s still ran after %s", b.name, time.Since(start))
	return 0
}

// waitsForDisk reports whether a thread sleeps so that no signal can end it. Only Linux tells.
func (b *background) waitsForDisk() bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", b.Process.Pid))
	return slices.ContainsFunc(threads, func(path string) bool {
		stat, _ := os.ReadFile(path)
		return bytes.Contains(stat, []byte(") D "))
	})
}
