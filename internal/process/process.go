// Package process runs another program as a shell would: signals reach it once, and its exit
// status is passed on.
package process

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spraycan/spraycan/internal/fault"
)

// ExitError is a program's failure, whose status spraycan takes as its own.
type ExitError struct {
	Program string
	// Status is 128 plus the signal's number for a program that a signal ended.
	Status int
}

func (e *ExitError) Error() string {
	return fmt.Sprintf("%s exited with status %d", e.Program, e.Status)
}

// ExitCode is the status of the program that failed, or else spraycan's own for the error.
func ExitCode(err error) int {
	if exit, ok := errors.AsType[*ExitError](err); ok {
		return exit.Status
	}
	return fault.ExitCode(err)
}

// Run runs a command to its end. It never kills it, as only the program knows how to stop cleanly.
func Run(command *exec.Cmd) error {
	// On a terminal the program shares our group, so that it can prompt, and Ctrl-C reaches it
	// unaided. Elsewhere it gets its own, so that a signal to ours does not arrive twice.
	onTerminal := inForeground()
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: !onTerminal}
	// A daemon that the program leaves behind may hold its output open.
	command.WaitDelay = 2 * time.Second

	signals := make(chan os.Signal, 8)
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE} {
		if !signal.Ignored(s) { // as under nohup
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)
	if err := command.Start(); err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	for {
		select {
		case err := <-ended:
			return outcome(command, err)
		case s := <-signals:
			forward(command.Process, s.(syscall.Signal), onTerminal)
		}
	}
}

// forward passes a signal on to the program. It ignores errors, as the program may just have ended.
func forward(p *os.Process, s syscall.Signal, onTerminal bool) {
	switch {
	case s == syscall.SIGPIPE: // A reader of our output has gone, which must not stop the work.
	case !onTerminal:
		_ = syscall.Kill(-p.Pid, s)
	case s != syscall.SIGINT:
		_ = p.Signal(s)
	}
}

func inForeground() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}

// outcome turns the result of Wait into an [ExitError].
func outcome(command *exec.Cmd, err error) error {
	if errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	exit, exited := errors.AsType[*exec.ExitError](err)
	if !exited {
		return err
	}
	status := exit.ExitCode()
	if wait, ok := exit.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		status = 128 + int(wait.Signal())
	}
	return &ExitError{Program: filepath.Base(command.Path), Status: status}
}
