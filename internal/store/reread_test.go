package store

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRereadFindsDamageWithTheCRCOfAResumedDownloadAndWithout(t *testing.T) {
	s, data := New(t.TempDir()), make([]byte, minRereadSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	blob := Describe(data)
	for _, half := range [][]byte{data[:len(data)/2], data[len(data)/2:]} {
		partial, err := s.Resume(t.Context(), "key", nil)
		require.NoError(t, err)
		if _, err = partial.Write(half); err == nil && partial.Size() == blob.Size {
			_, err = partial.Commit()
		}
		require.NoError(t, err)
		require.NoError(t, partial.Close())
	}
	flipped := append([]byte{^data[0]}, data[1:]...)
	unread := func(io.Reader) error { return nil }
	for _, evidence := range []string{"changed since it was written", "expected " + blob.Digest} {
		require.NoError(t, os.WriteFile(s.Path(blob.Digest), data, 0o644))
		assert.NoError(t, s.Reread(blob, unread))

		require.NoError(t, os.WriteFile(s.Path(blob.Digest), flipped, 0o644))
		var damage *DamageError
		require.ErrorAs(t, s.Reread(blob, unread), &damage)
		assert.ErrorContains(t, damage, evidence)
		require.NoError(t, os.RemoveAll(filepath.Join(s.Dir(), keyDir)))
	}
}

func TestRereadFindsDamageWithTheCRCOfAWrite(t *testing.T) {
	s := New(t.TempDir())
	data := make([]byte, minRereadSize)
	blob, err := s.WriteToReread(func(w io.Writer) error { return Copy(w, bytes.NewReader(data)) })
	require.NoError(t, err)
	unread := func(io.Reader) error { return nil }
	require.NoError(t, s.Reread(blob, unread))

	data[0] = 1
	require.NoError(t, os.WriteFile(s.Path(blob.Digest), data, 0o644))
	assert.ErrorContains(t, s.Reread(blob, unread), "changed since it was written")
}
