//go:build linux

package sandbox

import (
	"archive/tar"
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/need"
)

func extractEntries(t *testing.T, headers ...tar.Header) (*rootFS, error) {
	need.Root(t)
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, header := range headers {
		require.NoError(t, writer.WriteHeader(&header))
	}
	require.NoError(t, writer.Close())
	root, err := makeRootFS(filepath.Join(t.TempDir(), "root"), firstID)
	require.NoError(t, err)
	t.Cleanup(func() { root.Close() })
	return root, root.extract(t.Context(), &archive)
}

func TestARootKeepsOwnersModesAndLinks(t *testing.T) {
	root, err := extractEntries(t,
		tar.Header{Name: "bin/sudoedit", Typeflag: tar.TypeLink, Linkname: "bin/sudo"},
		tar.Header{Name: "./bin/sudo", Mode: 0o4750, Gid: 27},
		tar.Header{Name: "bin/", Typeflag: tar.TypeDir, Mode: 0o1711, Uid: 100000},
		tar.Header{Name: "disk", Typeflag: tar.TypeBlock, Devmajor: 8},
	)
	require.NoError(t, err)
	var packed bytes.Buffer
	require.NoError(t, root.pack(&packed, nil))
	type entry struct {
		name, link string
		mode       int64
		uid, gid   int
	}
	var got []entry
	for entries := tar.NewReader(&packed); ; {
		h, err := entries.Next()
		if err != nil {
			break
		}
		got = append(got, entry{h.Name, h.Linkname, h.Mode, h.Uid, h.Gid})
	}
	assert.Equal(t, []entry{
		{".", "", 0o755, 0, 0},
		{"bin", "", 0o1711, 65534, 0},
		{"bin/sudo", "", 0o4750, 0, 27},
		{"bin/sudoedit", "bin/sudo", 0o4750, 0, 27},
	}, got)
}

func TestARootWritesNothingOutside(t *testing.T) {
	outside := t.TempDir()
	_, err := extractEntries(t,
		tar.Header{Name: "link", Typeflag: tar.TypeSymlink, Linkname: outside},
		tar.Header{Name: "link/file"},
	)
	require.ErrorContains(t, err, "escapes")
	written, err := os.ReadDir(outside)
	require.NoError(t, err)
	assert.Empty(t, written)
}
