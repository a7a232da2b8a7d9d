package chart

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestABrokenLinkAmongSubchartsIsAnError(t *testing.T) {
	dir := t.TempDir()
	c := parent{Local: &Local{Path: dir}, files: chartFiles{FS: os.DirFS(dir)}}
	_, err := c.vendored()
	require.NoError(t, err)

	require.NoError(t, os.Mkdir(dir+"/charts", 0o700))
	require.NoError(t, os.Symlink("../../moved", dir+"/charts/db"))
	_, err = c.vendored()
	assert.ErrorContains(t, err, "charts/db")
}
