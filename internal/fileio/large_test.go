package fileio

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The pending file of tool2 has a name that one of tool could have.
func TestRemoveAbandonedSparesAWriteInProgress(t *testing.T) {
	dir := t.TempDir()
	abandoned := filepath.Join(dir, ".tool1234567890123456789")
	require.NoError(t, os.WriteFile(abandoned, []byte("part"), 0o644))
	require.NoError(t, WriteAtomic(filepath.Join(dir, "tool2"), 0o644, func(w io.Writer) error {
		_, err := io.WriteString(w, "whole")
		RemoveAbandoned(filepath.Join(dir, "tool"))
		return err
	}))
	assert.NoFileExists(t, abandoned)
	assert.FileExists(t, filepath.Join(dir, "tool2"))
}

func TestAProgramCanRunWhileItIsBeingReplaced(t *testing.T) {
	path, program := filepath.Join(t.TempDir(), "tool"), []byte("#!/bin/sh\n")
	require.NoError(t, WriteFileAtomic(path, program, 0o755))
	var complaints strings.Builder
	runs := exec.Command("sh", "-c", `for i in $(seq 300); do "$0" || exit; done`, path)
	runs.Stderr = &complaints
	require.NoError(t, runs.Start())
	ended := make(chan error, 1)
	go func() { ended <- runs.Wait() }()
	for len(ended) == 0 {
		require.NoError(t, WriteFileAtomic(path, program, 0o755))
	}
	assert.NoError(t, <-ended, complaints.String())
}
