package e2e

import (
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/upstream"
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

// stop sends a signal, requires that it ends the run, and returns how long that took.
func (b *background) stop(signal syscall.Signal) time.Duration {
	t := b.p.T
	t.Helper()
	start := time.Now()
	require.NoError(t, b.Process.Signal(signal))
	defer time.AfterFunc(20*time.Second, func() { _ = b.Process.Kill() }).Stop()
	require.Error(t, b.Wait())
	if signal == syscall.SIGINT {
		require.Equal(t, 1, b.ProcessState.ExitCode())
	}
	return time.Since(start)
}

// requirePromptStop sends Ctrl-C to a run that start has brought to its place. A busy machine can
// delay any one stop past the promised second, so it gets several tries.
func (p *project) requirePromptStop(start func() *background) (last *background) {
	p.T.Helper()
	for range 5 {
		last = start()
		took := last.stop(syscall.SIGINT)
		if p.T.Logf("%s stopped after %s", last.name, took); took < time.Second {
			return last
		}
	}
	require.Fail(p.T, "Ctrl-C never took under a second")
	return last
}

// untilKept waits until the cache vouches for this many partial downloads of a size.
func (p *project) untilKept(count int, size string) {
	p.T.Helper()
	p.until("partial downloads of "+size, func() bool {
		kept := 0
		for _, path := range p.glob("c/partial/*.note") {
			if note, _ := os.ReadFile(path); strings.Contains(string(note), " "+size+" ") {
				kept++
			}
		}
		return kept == count
	})
}

func TestDownloadsGoOnAfterKillAndCtrlC(t *testing.T) {
	t.Parallel()
	p := newLargeProject(t)
	p.up.Inject(upstream.Stall(300_000))
	run := p.startBuild("prod.tar")
	p.untilKept(2, "300000")
	run.stop(syscall.SIGKILL)
	run = p.startBuild("prod.tar")
	p.untilKept(2, "600000")
	run.stop(syscall.SIGINT)
	assert.Contains(t, run.log(), "interrupted; run the command again")

	// The layer's turn comes once the files are locked.
	p.up.Inject(upstream.On("/blobs/", upstream.Stall(400_000)))
	run = p.startBuild("prod.tar")
	p.untilKept(1, "400000")
	run.stop(syscall.SIGINT)
	require.NoError(t, os.WriteFile(p.Path("c/.incoming-1"), nil, 0o644))
	p.up.Inject()
	p.build("prod.tar", "--cache", "c")

	p.requireCheap()
	assert.Empty(t, p.glob("c/partial/*"))
	assert.Empty(t, p.glob("c/.incoming-*"))
	p.Run("verify", "prod.tar", "--pub", p.Pub)
}

func TestTwoBuildsAtOnceOnOneCache(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.Run("lock", "--cache", "elsewhere")
	met := make(chan struct{})
	p.up.Inject(upstream.On("/files/", func(w http.ResponseWriter, r *http.Request, next http.HandlerFunc) {
		select {
		case <-met:
			next(w, r)
		case <-r.Context().Done():
		}
	}))
	a, b := p.startBuild("a.tar"), p.startBuild("b.tar")
	p.until("one waits for the other", func() bool { return strings.Contains(a.log()+b.log(), "waiting for another download") })
	close(met)

	require.NoError(t, errors.Join(a.Wait(), b.Wait()))
	assert.Equal(t, p.sum("a.tar"), p.sum("b.tar"))
	p.Run("verify", "a.tar", "--pub", p.Pub)
	blobs := p.glob("c/blobs/sha256/*")
	require.NotEmpty(t, blobs)
	for _, path := range blobs {
		assert.Equal(t, "sha256:"+filepath.Base(path), p.sum(strings.TrimPrefix(path, p.Dir)))
	}
}

func TestTwoBuildsShareACacheAndOneOutlivesTheOther(t *testing.T) {
	t.Parallel()
	p := newLargeProject(t)
	p.Run("lock", "--cache", "elsewhere")
	p.up.TakeSent()
	p.up.Inject(upstream.Script(upstream.Stall(300_000)))
	first := p.startBuild("first.tar")
	p.untilKept(3, "300000")
	second, third := p.startBuild("second.tar"), p.startBuild("third.tar")
	p.until("both wait", func() bool { return strings.Count(second.log()+third.log(), "waiting for another download") >= 6 })

	first.stop(syscall.SIGKILL)
	require.NoError(t, second.Wait())
	require.NoError(t, third.Wait())
	p.requireCheap()
	assert.Equal(t, p.sum("second.tar"), p.sum("third.tar"))
}

func TestCtrlCEndsAStalledDownload(t *testing.T) {
	t.Parallel()
	p := newLargeProject(t)
	p.up.Inject(upstream.Stall(300_000))
	p.requirePromptStop(func() *background {
		require.NoError(t, os.RemoveAll(p.Path("c")))
		run := p.startBuild("prod.tar")
		p.untilKept(2, "300000")
		return run
	})
}

func TestCtrlCEndsTheWaitForARateLimit(t *testing.T) {
	t.Parallel()
	p := newLargeProject(t)
	p.up.Inject(upstream.Status(429, "100"))
	p.requirePromptStop(func() *background {
		run := p.startBuild("prod.tar")
		p.until("it waits", func() bool { return strings.Contains(run.log(), "waiting 1m40s") })
		return run
	})
}

func TestCtrlCEndsInstallAndVerifyOnABlockedPipe(t *testing.T) {
	t.Parallel()
	p := newLargeProject(t)
	p.build("prod.tar")
	bundle := p.Read("prod.tar")
	install := []string{"install", "--pub", p.Pub, "--address", "127.0.0.1:1", "--no-start"}
	for _, command := range [][]string{install, {"verify", "--pub", p.Pub}} {
		for _, source := range []string{"-", "/dev/stdin"} {
			run := p.requirePromptStop(func() *background {
				reader, writer, err := os.Pipe()
				require.NoError(t, err)
				t.Cleanup(func() { writer.Close() })
				run := p.prepare(command[0], append(command, source)...)
				run.Stdin = reader
				run.start()
				reader.Close()
				_, err = writer.WriteString(bundle[:len(bundle)-largeSize/2])
				require.NoError(t, err)
				return run
			})
			assert.Contains(t, run.log(), "interrupted")
			assert.NoFileExists(t, p.Path("site/site.json"))
		}
	}
	p.Run(append(install, "prod.tar")...)
}

func TestCtrlCEndsABuildWhoseOutputNobodyReads(t *testing.T) {
	t.Parallel()
	p := newLargeProject(t)
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer reader.Close()
	defer writer.Close()
	require.NoError(t, writer.SetWriteDeadline(time.Now().Add(time.Second)))
	_, err = writer.Write(make([]byte, largeSize))
	require.ErrorIs(t, err, os.ErrDeadlineExceeded, "the pipe is full")

	run := p.prepare("build", "build", "--key", p.Key, "--cache", "c", "-o", "prod.tar")
	run.Stdout, run.Stderr = writer, writer
	run.start()
	p.until("it has something to say", func() bool { return len(p.glob("c/blobs/sha256/*")) >= 3 })
	run.stop(syscall.SIGINT)
}
