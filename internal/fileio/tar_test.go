package fileio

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
	require.NoError(t, PackTar(&out, tree, nil))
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
	require.NoError(t, ExtractTar(bytes.NewReader(original), dir))
	assert.FileExists(t, filepath.Join(dir, "link/a.yml"))
	assert.NoDirExists(t, filepath.Join(dir, ".git"))
	assert.Equal(t, original, packed(t, os.DirFS(dir)))

	require.NoError(t, os.Chmod(filepath.Join(dir, "run"), 0o644))
	assert.NotEqual(t, original, packed(t, os.DirFS(dir)))
}

func TestExtractStaysInItsDirectoryAndLimits(t *testing.T) {
	outside := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(outside, "neighbour"), nil, 0o644))
	for name, c := range map[string]struct {
		headers []tar.Header
		want    string
	}{
		"dots":      {[]tar.Header{{Name: "../escape"}}, "escapes"},
		"absolute":  {[]tar.Header{{Name: filepath.Join(outside, "escape")}}, "escapes"},
		"symlink":   {[]tar.Header{{Name: "up", Typeflag: tar.TypeSymlink, Linkname: outside}, {Name: "up/escape"}}, `unpacking "up/escape"`},
		"hard link": {[]tar.Header{{Name: "link", Typeflag: tar.TypeLink, Linkname: "../neighbour"}}, "escapes"},
		"device":    {[]tar.Header{{Name: "null", Typeflag: tar.TypeChar}}, "not a file, a directory or a link"},
		"size":      {[]tar.Header{{Name: "huge", Size: maxBytes + 1}}, "past the limit of 4.0 GiB"},
	} {
		var out bytes.Buffer
		w := tar.NewWriter(&out)
		for _, header := range c.headers {
			require.NoError(t, w.WriteHeader(&header))
		}
		assert.ErrorContains(t, ExtractTar(&out, filepath.Join(outside, name)), c.want, name)
		assert.NoFileExists(t, filepath.Join(outside, "escape"), name)
		assert.NoFileExists(t, filepath.Join(outside, name, "huge"), name)
	}
}
