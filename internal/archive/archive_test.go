package archive

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func packed(t *testing.T, tree fs.FS) []byte {
	var out bytes.Buffer
	require.NoError(t, Pack(&out, tree, nil))
	return out.Bytes()
}

func TestOnlyContentCounts(t *testing.T) {
	original := packed(t, fstest.MapFS{
		"roles/a.yml": {Data: []byte("a"), Mode: 0o600, ModTime: time.Now()},
		"run":         {Data: []byte("b"), Mode: 0o700},
		"link":        {Data: []byte("roles"), Mode: fs.ModeSymlink},
		".git/HEAD":   {Data: []byte("c")},
	})
	dir := t.TempDir()
	require.NoError(t, Extract(bytes.NewReader(original), dir))
	assert.FileExists(t, filepath.Join(dir, "link/a.yml"))
	assert.NoDirExists(t, filepath.Join(dir, ".git"))
	assert.Equal(t, original, packed(t, os.DirFS(dir)))

	require.NoError(t, os.Chmod(filepath.Join(dir, "run"), 0o644))
	assert.NotEqual(t, original, packed(t, os.DirFS(dir)))
}

func TestExtractStaysInItsDirectoryAndLimits(t *testing.T) {
	outside := t.TempDir()
	for name, headers := range map[string][]tar.Header{
		"dots":      {{Name: "../escape"}},
		"absolute":  {{Name: filepath.Join(outside, "escape")}},
		"symlink":   {{Name: "up", Typeflag: tar.TypeSymlink, Linkname: outside}, {Name: "up/escape"}},
		"hard link": {{Name: "escape", Typeflag: tar.TypeLink, Linkname: "../dots"}},
		"device":    {{Name: "null", Typeflag: tar.TypeChar}},
		"size":      {{Name: "huge", Size: maxBytes + 1}},
	} {
		var out bytes.Buffer
		w := tar.NewWriter(&out)
		for _, header := range headers {
			require.NoError(t, w.WriteHeader(&header))
		}
		assert.Error(t, Extract(&out, filepath.Join(outside, name)), name)
		assert.NoFileExists(t, filepath.Join(outside, "escape"), name)
		assert.NoFileExists(t, filepath.Join(outside, name, "huge"), name)
	}
}
