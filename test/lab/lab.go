package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/kubespray/containers"
	"github.com/spraycan/spraycan/internal/rehearsal/sandbox"
)

// lab is one cluster's run. Its methods stop the scenario when they fail, as a test's helpers do,
// and it can be passed to testify's require.
type lab struct {
	testing.TB // nil; the lab has the methods that helpers call
	options
	connectedSide

	ctx      context.Context
	cluster  *cluster
	dir      string // holds the spec, the inventory and the bundles
	log      *os.File
	began    time.Time
	cleanups []func()

	gap        *sandbox.Gap
	adaptation *containers.Adaptation
	places     *containers.Places
	machines   []*machine
	site       *machine
	hosts      []host   // of the inventory as it is now
	names      []string // that have an address
	sparesUsed int

	// The closing checks count misses from this time on, and attempts to leave from this index on.
	missesSince  time.Time
	attemptsSeen int
}

// failure is the panic that stops a scenario.
type failure struct{ error }

func (l *lab) Name() string                      { return "lab" }
func (l *lab) Helper()                           {}
func (l *lab) Cleanup(cleanup func())            { l.cleanups = append(l.cleanups, cleanup) }
func (l *lab) Errorf(format string, args ...any) { l.Fatalf(format, args...) }
func (l *lab) Skipf(format string, args ...any)  { l.Fatalf(format, args...) }
func (l *lab) Fatal(args ...any)                 { l.Fatalf("%s", fmt.Sprint(args...)) }
func (l *lab) FailNow()                          { l.Fatalf("failed") }
func (l *lab) Fatalf(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

func (l *lab) must(err error) { require.NoError(l, err) }

// try returns the failure of steps, in place of stopping the scenario.
func try(steps func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	steps()
	return nil
}

// eventually repeats steps until they pass, and fails as they did once the time is up.
func (l *lab) eventually(limit time.Duration, steps func()) {
	deadline := time.Now().Add(limit)
	for {
		err := try(steps)
		if err == nil {
			return
		}
		if time.Now().After(deadline) || l.ctx.Err() != nil {
			l.Fatalf("after %s: %v", limit, err)
		}
		time.Sleep(2 * time.Second)
	}
}

// close runs the cleanups, the last one first.
func (l *lab) close() {
	for _, cleanup := range slices.Backward(l.cleanups) {
		if err := try(cleanup); err != nil {
			l.say("cleaning up: %v", err)
		}
	}
}

// say prints a line after the time since the run began.
func (l *lab) say(format string, args ...any) {
	fmt.Fprintf(io.MultiWriter(os.Stdout, l.log), "%7s  %s\n", since(l.began), fmt.Sprintf(format, args...))
}

// held reports a fact that a check has established.
func (l *lab) held(format string, args ...any) { l.say("  ok: "+format, args...) }

func since(began time.Time) time.Duration { return time.Since(began).Round(time.Second) }

// command prepares a program of this host, to run beside the spec.
func (l *lab) command(program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(l.ctx, program, args...)
	command.Dir = l.dir
	return command
}

// run runs a program of this host, and returns its standard output.
func (l *lab) run(program string, args ...string) string {
	command := l.command(program, args...)
	return l.output(command.String(), command)
}

// output runs a command and returns its standard output. All that it prints goes to the log, and a
// failure has the end of that.
func (l *lab) output(title string, command *exec.Cmd) string {
	fmt.Fprintf(l.log, "%s $ %s\n", time.Now().Format(time.TimeOnly), title)
	var stdout, stderr bytes.Buffer
	command.Stdout = io.MultiWriter(&stdout, l.log)
	command.Stderr = io.MultiWriter(&stderr, l.log)
	if err := command.Run(); err != nil {
		l.Fatalf("%s: %w\n%s%s", title, err, lastLines(stdout.String()), lastLines(stderr.String()))
	}
	return strings.TrimSpace(stdout.String())
}

func lastLines(text string) string {
	lines := strings.SplitAfter(text, "\n")
	return strings.Join(lines[max(0, len(lines)-25):], "")
}

// path returns a path beside the spec.
func (l *lab) path(names ...string) string { return filepath.Join(l.dir, filepath.Join(names...)) }

// write writes a file, and makes its directory.
func (l *lab) write(path, content string) {
	l.must(os.MkdirAll(filepath.Dir(path), 0o755))
	l.must(os.WriteFile(path, []byte(content), 0o644))
}

func (l *lab) read(path string) []byte {
	content, err := os.ReadFile(path)
	l.must(err)
	return content
}
