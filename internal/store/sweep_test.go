package store

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func litter(t *testing.T, s *Store, name string, age time.Duration) string {
	path := filepath.Join(s.Dir(), name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte("left"), 0o644))
	require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
	return path
}

func TestSweepRemovesOnlyWhatNobodyUses(t *testing.T) {
	first := New(filepath.Join(t.TempDir(), "cache [1]"))
	blob, err := first.PutBytes([]byte("kept"))
	require.NoError(t, err)
	dead := []string{litter(t, first, ".incoming-1", 0), litter(t, first, "trees/.incoming-2/tree/a", 0)}
	first.Sweep()

	live := litter(t, first, ".incoming-3", time.Hour)
	dead = append(dead, litter(t, first, ".incoming-4", scratchLife+time.Hour))
	New(first.Dir()).Sweep()

	assert.FileExists(t, live)
	assert.True(t, first.Has(blob))
	for _, path := range dead {
		assert.NoFileExists(t, path)
	}
}

func TestSweepRemovesPartialsThatAreOldAndNotHeld(t *testing.T) {
	s := New(t.TempDir())
	held, err := s.Resume(t.Context(), "held", nil)
	require.NoError(t, err)
	defer held.Close()
	old := partialLife + time.Hour
	kept := []string{litter(t, s, "partial/"+filepath.Base(held.file.Name()), old), litter(t, s, "partial/recent", scratchLife)}
	litter(t, s, "partial/old", old)
	litter(t, s, "partial/old"+noteSuffix, old)
	litter(t, s, "partial/orphan"+noteSuffix, old)

	s.Sweep()
	left, err := filepath.Glob(filepath.Join(s.Dir(), "partial", "*"))
	require.NoError(t, err)
	assert.ElementsMatch(t, kept, left)
}
