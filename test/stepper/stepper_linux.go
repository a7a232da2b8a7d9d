// Package stepper runs a program under ptrace and stops it before each system call that changes a
// file. A test can then kill it, fill its disk or race it at an exact point, on any machine's timing.
package stepper

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/spraycan/spraycan/test/need"
)

// Result is how a program ended.
type Result struct {
	// Code is the exit code, and -1 for a program that was killed.
	Code   int
	Steps  int
	Output string
}

// Run calls before with the number of each step, from 0, while the program waits. If that returns
// true, the program gets SIGKILL and the step does not happen.
func Run(t testing.TB, command *exec.Cmd, before func(step int) (kill bool)) Result {
	t.Helper()
	return trace(t, command, func(step int) verdict { return verdict{kill: before(step)} })
}

// Interrupt sends SIGINT at the first step for which at returns true. That call then hangs for a
// while, as on a slow disk, and the program's other threads go on.
func Interrupt(t testing.TB, command *exec.Cmd, hang time.Duration, at func(step int) bool) Result {
	t.Helper()
	sent := false
	result := trace(t, command, func(step int) verdict {
		if sent || !at(step) {
			return verdict{}
		}
		sent = true
		require.NoError(t, command.Process.Signal(os.Interrupt))
		return verdict{until: time.After(hang)}
	})
	require.True(t, sent, "the program ended before that step:\n%s", result.Output)
	return result
}

// verdict says what becomes of a step.
type verdict struct {
	kill  bool
	until <-chan time.Time
}

func trace(t testing.TB, command *exec.Cmd, before func(step int) verdict) Result {
	t.Helper()
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	require.NoError(t, err)
	defer output.Close()
	command.Stdout, command.Stderr = output, output
	// The group lets this wait for the program's threads, and for no child of another test.
	command.SysProcAttr = &syscall.SysProcAttr{Ptrace: true, Setpgid: true}
	runtime.LockOSThread() // The tracer is a thread.
	defer runtime.UnlockOSThread()
	if err = command.Start(); errors.Is(err, syscall.EPERM) {
		need.Lack(t, "leave to use ptrace")
	}
	require.NoError(t, err)
	defer func() { _ = command.Process.Release() }()
	result, err := follow(command.Process.Pid, before)
	require.NoError(t, err)
	text, err := os.ReadFile(output.Name())
	require.NoError(t, err)
	result.Output = string(text)
	return result
}

func follow(pid int, before func(int) verdict) (result Result, err error) {
	const atCall = unix.SIGTRAP | 0x80
	var held heldCall
	for started, killed := false, false; ; started = true {
		var status unix.WaitStatus
		thread, err := held.wait(pid, &status)
		if err == nil && !started {
			err = unix.PtraceSetOptions(pid, unix.PTRACE_O_TRACECLONE|unix.PTRACE_O_TRACESYSGOOD|unix.PTRACE_O_EXITKILL)
		}
		pass := status.StopSignal()
		switch {
		case err != nil:
			return result, err
		case !status.Stopped() && thread == pid:
			result.Code = status.ExitStatus()
			return result, nil
		case !status.Stopped() || killed:
			continue
		case pass == atCall && changesAFile(thread):
			next := before(result.Steps)
			if killed = next.kill; killed {
				_ = unix.Kill(pid, unix.SIGKILL)
				continue
			}
			result.Steps++
			if next.until != nil {
				held = heldCall{thread, next.until}
				continue
			}
		}
		if pass == atCall || pass == unix.SIGTRAP || pass == unix.SIGSTOP {
			pass = 0
		}
		_ = unix.PtraceSyscall(thread, int(pass)) // The program may be ending.
	}
}

// heldCall is a thread that stays stopped for a while.
type heldCall struct {
	thread int
	until  <-chan time.Time
}

// wait returns the next thread that stops or ends, and lets the held one go when its time is over.
func (h *heldCall) wait(pid int, status *unix.WaitStatus) (thread int, err error) {
	for h.until != nil {
		if thread, err = unix.Wait4(-pid, status, unix.WALL|unix.WNOHANG, nil); thread != 0 {
			return thread, err
		}
		select {
		case <-h.until:
			h.until = nil
			_ = unix.PtraceSyscall(h.thread, 0) // The program may be ending.
		case <-time.After(100 * time.Microsecond):
		}
	}
	return unix.Wait4(-pid, status, unix.WALL, nil)
}

// changesAFile reports whether a stopped thread is about to make such a call.
func changesAFile(thread int) bool {
	// This is struct ptrace_syscall_info, for an entry.
	var call struct {
		op     uint8
		_      [23]byte
		number uint64
		args   [6]uint64
	}
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GET_SYSCALL_INFO, uintptr(thread), unsafe.Sizeof(call), uintptr(unsafe.Pointer(&call)), 0, 0)
	if errno != 0 || call.op != unix.PTRACE_SYSCALL_INFO_ENTRY {
		return false
	}
	switch call.number {
	case unix.SYS_OPENAT:
		return call.args[2]&unix.O_CREAT != 0
	case unix.SYS_WRITE, unix.SYS_PWRITE64:
		target, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", thread, call.args[0]))
		return call.args[0] > 2 && strings.HasPrefix(target, "/")
	case unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, unix.SYS_UNLINKAT, unix.SYS_MKDIRAT, unix.SYS_LINKAT, unix.SYS_SYMLINKAT,
		unix.SYS_FCHMODAT, unix.SYS_FTRUNCATE, unix.SYS_FALLOCATE, unix.SYS_COPY_FILE_RANGE, unix.SYS_FSYNC:
		return true
	}
	return false
}
