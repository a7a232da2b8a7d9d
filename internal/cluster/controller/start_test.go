package controller

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/need"
)

func TestAnAnsibleThatDoesNotStartIsNamedWithItsCause(t *testing.T) {
	tools := &Tools{Bin: t.TempDir()}
	program := filepath.Join(tools.Bin, "ansible-playbook")
	require.NoError(t, tools.CheckAnsible(t.Context()), "a virtualenv need not have Ansible")

	require.NoError(t, os.Symlink(need.Tool(t, "ansible-playbook"), program))
	t.Setenv("LC_ALL", "xx_XX.UTF-8")
	assert.ErrorContains(t, tools.CheckAnsible(t.Context()), "export LC_ALL=C.UTF-8")

	require.NoError(t, os.Remove(program))
	require.NoError(t, os.WriteFile(program, []byte("#!/bin/sh\necho Traceback\necho 'ImportError: GLIBC_2.28' >&2\nexit 1\n"), 0o755))
	assert.ErrorContains(t, tools.CheckAnsible(t.Context()), "exit status 1: ImportError: GLIBC_2.28; check that this host has glibc")
}
