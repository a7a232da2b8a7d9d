package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
)

// phasesVariable tells the lab that it is the child that isolate started, and what to run.
const phasesVariable = "SPRAYCAN_LAB_PHASES"

// isolate runs phases in a copy of this program that is the first process of new namespaces.
// However it ends, the kernel then removes every process, mount and interface that it made.
func isolate(ctx context.Context, side side, phases []phase) error {
	if len(phases) == 0 {
		return nil
	}
	// The signal for a parent's death follows the thread that started the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	child := exec.CommandContext(ctx, "/proc/self/exe", os.Args[1:]...)
	child.Env = append(os.Environ(), phasesVariable+"="+strings.Join(phaseNames(phases), ","))
	child.Stdout, child.Stderr = os.Stdout, os.Stderr
	child.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS, Unshareflags: syscall.CLONE_NEWNS,
		Pdeathsig: syscall.SIGKILL, Setpgid: true,
	}
	if side == inGap {
		child.SysProcAttr.Cloneflags |= syscall.CLONE_NEWNET
	}
	if err := child.Start(); err != nil {
		return fmt.Errorf("making namespaces: %w", err)
	}
	if side == inGap {
		fmt.Fprintf(os.Stderr, "to look inside the gap: nsenter --all --target %d\n", child.Process.Pid)
	}
	err := child.Wait()
	switch {
	case ctx.Err() != nil:
		return errors.New("interrupted: run the lab again to resume")
	case err != nil:
		return fmt.Errorf("%w: run the lab again to resume at the phase that failed", err)
	}
	return nil
}

// runIsolated is the child's side of isolate.
func (l *lab) runIsolated(names string) error {
	if os.Getpid() != 1 {
		return fmt.Errorf("%s is for the lab's own use: unset it", phasesVariable)
	}
	if err := syscall.Mount("proc", "/proc", "proc", 0, ""); err != nil {
		return fmt.Errorf("mounting /proc: %w", err)
	}
	for name := range strings.SplitSeq(names, ",") {
		i, err := phaseIndex(name)
		if err != nil {
			return err
		}
		p := phases()[i]
		if p.side == inGap && l.gap == nil {
			if err := steps(l.protectHost, l.openGap); err != nil {
				return err
			}
		}
		if err := l.runPhase(p); err != nil {
			return err
		}
	}
	return nil
}

// holdAfter returns the outcome of a run, unless --hold asks to wait for Ctrl-C in its place.
func (l *lab) holdAfter(outcome error) error {
	if !l.hold || l.gap == nil {
		return outcome
	}
	if outcome != nil {
		fmt.Fprintln(os.Stderr, "lab:", outcome)
	}
	fmt.Fprintln(os.Stderr, "holding the gap open until Ctrl-C")
	select {}
}

// protectHost leaves what runs in the gap a read-only root, an empty /tmp, /run and home, and
// no environment of the user's: no proxy, no SSH agent and no Ansible but the bundle's.
func (l *lab) protectHost() error {
	os.Clearenv()
	mount := func(args ...string) func() error {
		return func() error { return l.run("mount", append([]string{"--no-mtab"}, args...)...) }
	}
	return steps(
		func() error {
			return errors.Join(
				os.Setenv("PATH", "/usr/sbin:/usr/bin:/sbin:/bin"), os.Setenv("LANG", "C.UTF-8"),
				os.Setenv("HOME", "/root"), os.Setenv("SPRAYCAN_SITE", l.path("site")),
				write(l.path("resolv.conf"), "nameserver "+siteIP+"\n", 0o644), os.Chdir(l.state))
		},
		mount("--bind", l.path("resolv.conf"), "/etc/resolv.conf"),
		mount("-t", "tmpfs", "tmpfs", "/tmp"),
		mount("-t", "tmpfs", "tmpfs", "/run"),
		mount("-t", "tmpfs", "tmpfs", "/root"),
		// The state may lie below one of those, where only the working directory still reaches it.
		func() error { return os.MkdirAll(l.state, 0o755) },
		func() error { return syscall.Mount(".", l.state, "", syscall.MS_BIND, "") },
		func() error { return os.Chdir(l.state) },
		mount("--rbind", "/dev", l.path("tools", "dev")),
		mount("-o", "remount,bind,ro", "/"),
	)
}
