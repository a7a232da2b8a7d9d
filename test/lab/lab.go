package main

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// lab is what the phases of one side share.
type lab struct {
	options
	log io.Writer // the running phase's

	gap      *gap
	server   *exec.Cmd
	machines map[string]*machine
}

// path returns a path in the lab's state.
func (l *lab) path(names ...string) string {
	return filepath.Join(append([]string{l.state}, names...)...)
}

// command prepares a program whose command line and output go to the phase's log.
func (l *lab) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Stdout, command.Stderr = l.log, l.log
	fmt.Fprintf(l.log, "%s $ %s\n", time.Now().Format(time.TimeOnly), command)
	return command
}

func (l *lab) run(program string, args ...string) error { return finish(l.command(program, args...)) }

// output runs a command from l.command, and also returns its standard output.
func output(command *exec.Cmd) (string, error) {
	var out bytes.Buffer
	command.Stdout = io.MultiWriter(&out, command.Stdout)
	err := finish(command)
	return strings.TrimSpace(out.String()), err
}

func finish(command *exec.Cmd) error {
	if err := command.Run(); err != nil {
		return fmt.Errorf("%s: %w", command, err)
	}
	return nil
}

// held reports a fact that a check has established.
func (l *lab) held(format string, args ...any) {
	fmt.Fprintf(io.MultiWriter(os.Stdout, l.log), "  ok: "+format+"\n", args...)
}

// steps runs functions in order, until one fails.
func steps(functions ...func() error) error {
	for _, step := range functions {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// eventually tries until try succeeds, and returns its last error once the time is up.
func eventually(limit time.Duration, try func() error) error {
	for deadline := time.Now().Add(limit); ; time.Sleep(2 * time.Second) {
		err := try()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("after %s: %w", limit, err)
		}
	}
}

// write replaces a file, and makes its directory.
func write(path, content string, mode fs.FileMode) error {
	return steps(
		func() error { return os.MkdirAll(filepath.Dir(path), 0o755) },
		func() error { return os.RemoveAll(path) },
		func() error { return os.WriteFile(path, []byte(content), mode) },
	)
}

// emptyDir makes dir exist and hold nothing.
func emptyDir(dir string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	return os.MkdirAll(dir, 0o755)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
