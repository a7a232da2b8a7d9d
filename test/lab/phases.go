package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// side is where a phase runs.
type side int

const (
	connected side = iota
	inGap
)

type phase struct {
	name string
	side side
	run  func(*lab) error
}

func phases() []phase {
	return []phase{
		{"tools", connected, (*lab).makeTools},
		{"guest", connected, (*lab).makeGuest},
		{"stand-ins", connected, (*lab).makeStandIns},
		{"build", connected, (*lab).buildBundles},
		{"boot", inGap, (*lab).bootBare},
		{"systemd", inGap, (*lab).checkService},
		{"install", inGap, (*lab).install},
		{"deploy", inGap, (*lab).deploy},
		{"smoke", inGap, (*lab).smoke},
		{"removed-image", inGap, (*lab).checkRemovedImage},
		{"restart", inGap, (*lab).checkRestart},
		{"pause", inGap, (*lab).checkPause},
		{"addon", inGap, (*lab).checkAddon},
		{"upgrade", inGap, (*lab).upgrade},
		{"scale", inGap, (*lab).scale},
		{"reset", inGap, (*lab).reset},
	}
}

// runAll runs the phases that are due, and prints the time of all that have passed.
func (l *lab) runAll(ctx context.Context) error {
	if err := os.MkdirAll(l.path("passed"), 0o755); err != nil {
		return err
	}
	lock, err := os.Open(l.state)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return fmt.Errorf("another lab runs in %s: wait for it, or pass another --state", l.state)
	}
	due, err := l.due()
	if err != nil {
		return err
	}
	if err := l.checkHost(); err != nil {
		return err
	}
	defer l.printTimes()
	for _, side := range []side{connected, inGap} {
		if err := isolate(ctx, side, slices.DeleteFunc(slices.Clone(due), func(p phase) bool { return p.side != side })); err != nil {
			return err
		}
	}
	return nil
}

// due returns the phases to run, and forgets that they, and those after them, have passed.
func (l *lab) due() ([]phase, error) {
	all := phases()
	first := slices.IndexFunc(all, func(p phase) bool { return !exists(l.path("passed", p.name)) })
	if first < 0 {
		first = len(all)
	}
	last, err := phaseIndex(cmp.Or(l.until, all[len(all)-1].name))
	if err != nil {
		return nil, err
	}
	if l.from != "" {
		from, err := phaseIndex(l.from)
		if err != nil {
			return nil, err
		}
		if from > first {
			return nil, fmt.Errorf("phase %s needs phase %s, which has not passed: start there", l.from, all[first].name)
		}
		first = from
	}
	if first > last {
		return nil, nil
	}
	for _, p := range all[first:] {
		if err := os.RemoveAll(l.path("passed", p.name)); err != nil {
			return nil, err
		}
	}
	return all[first : last+1], nil
}

func phaseIndex(name string) (int, error) {
	names := phaseNames(phases())
	if i := slices.Index(names, name); i >= 0 {
		return i, nil
	}
	return 0, fmt.Errorf("no phase %q: the phases are %s", name, strings.Join(names, ", "))
}

func phaseNames(phases []phase) []string {
	var names []string
	for _, p := range phases {
		names = append(names, p.name)
	}
	return names
}

func (l *lab) checkHost() error {
	var errs []error
	for _, program := range []string{"debootstrap", "micromamba", "go", "ip", "ssh", "ssh-keygen", "mkfs.ext4", "tar"} {
		if _, err := exec.LookPath(program); err != nil {
			errs = append(errs, fmt.Errorf("%s is not on PATH: install it", program))
		}
	}
	return errors.Join(errs...)
}

// runPhase runs a phase with its own log, and notes its time if it passes.
func (l *lab) runPhase(p phase) error {
	logPath := l.path("logs", p.name+".log")
	if err := write(logPath, "", 0o644); err != nil {
		return err
	}
	log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer log.Close()
	l.log = log
	fmt.Fprintf(os.Stderr, "%s %s (%s)\n", time.Now().Format(time.TimeOnly), p.name, logPath)
	began := time.Now()
	if err := p.run(l); err != nil {
		return fmt.Errorf("phase %s: %w; see %s", p.name, err, logPath)
	}
	return write(l.path("passed", p.name), time.Since(began).Round(time.Second).String(), 0o644)
}

func (l *lab) printTimes() {
	for _, p := range phases() {
		took, _ := os.ReadFile(l.path("passed", p.name))
		fmt.Printf("%-14s %s\n", p.name, cmp.Or(string(took), "not passed"))
	}
}
