package controller

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// CheckAnsible starts the virtualenv's Ansible, if it has one, and fails with its last words and the cure.
func (t *Tools) CheckAnsible(ctx context.Context) error {
	program := filepath.Join(t.Bin, "ansible-playbook")
	if _, err := os.Stat(program); t.Bin == "" || err != nil {
		return nil //nolint:nilerr // Ansible comes from PATH then, and need not be there yet.
	}
	env := t.withVirtualenv(os.Environ())
	env.unset("ANSIBLE_CONFIG") // A run does not read the user's, nor the one in the current directory.
	start := func(more ...string) (string, error) {
		command := exec.CommandContext(ctx, program, "--version")
		command.Dir = t.Bin
		command.Env = slices.Concat([]string(env), more)
		output, err := command.CombinedOutput()
		return string(output), err
	}
	output, err := start()
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	cure := "check that this host has glibc 2.28 or later, or build the bundle with another controller.python"
	if _, err := start("LC_ALL=C.UTF-8"); err == nil {
		cure = "it needs a UTF-8 locale that this host has, so run `export LC_ALL=C.UTF-8`"
	}
	output = strings.TrimSpace(output)
	lastLine := output[strings.LastIndexByte(output, '\n')+1:]
	return fmt.Errorf("the bundle's Ansible does not start on this host: %w: %.400s; %s", err, lastLine, cure)
}
