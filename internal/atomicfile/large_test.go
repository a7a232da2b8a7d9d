package atomicfile

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The pending file of tool2 has a name that one of tool could have.
func TestRemoveAbandonedSparesAWriteInProgress(t *testing.T) {
	dir := t.TempDir()
	abandoned := filepath.Join(dir, ".tool1234567890123")
	require.NoError(t, os.WriteFile(abandoned, []byte("part"), 0o644))
	require.NoError(t, Write(filepath.Join(dir, "tool2"), 0o644, func(w io.Writer) error {
		_, err := io.WriteString(w, "whole")
		RemoveAbandoned(filepath.Join(dir, "tool"))
		return err
	}))
	assert.NoFileExists(t, abandoned)
	assert.FileExists(t, filepath.Join(dir, "tool2"))
}
