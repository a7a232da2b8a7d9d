package e2e

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPublishReplacesOnlyItsOwnFiles(t *testing.T) {
	t.Parallel()
	const url, published = "https://example.org/latest.txt", "www/files/example.org/latest.txt"
	p := newProject(t)
	p.up.AddFile(url, []byte("one"))
	p.spec("extra: {files: [" + url + "]}")
	p.build("1.tar")
	p.install("1.tar")

	p.Write(published, "mine")
	before := contentsOf(t, p.Path("www"))
	for _, flag := range []string{"--dry-run", "--move-tags"} {
		assert.Regexp(t, "files/example.org/latest.txt: .*--overwrite", p.Fail(1, "publish", "--dir", "www", flag))
		assert.Equal(t, before, contentsOf(t, p.Path("www")))
	}

	require.NoError(t, os.Remove(p.Path(published)))
	require.NoError(t, os.Symlink("/unmounted/latest.txt", p.Path(published)))
	p.Fail(1, "publish", "--dir", "www")
	_, err := os.Readlink(p.Path(published))
	require.NoError(t, err)

	assert.NotContains(t, p.Run("publish", "--dir", "www", "--overwrite").Stderr, "warning")
	assert.Equal(t, "one", p.Read(published))

	p.up.AddFile(url, []byte("two"))
	p.Run("refresh")
	p.build("2.tar")
	p.install("2.tar")
	assert.NotContains(t, p.Run("publish", "prod/2", "--dir", "www").Stderr, "warning")
	assert.Equal(t, "two", p.Read(published))
	assert.Equal(t, "one", p.Read("www/bundles/prod/1/files/example.org/latest.txt"))
}
