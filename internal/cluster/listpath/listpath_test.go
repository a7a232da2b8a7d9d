package listpath

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPathWithSeparatorsGetsAnotherToTheSameFile(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	dir := filepath.Join(t.TempDir(), "a:b")
	require.NoError(t, os.MkdirAll(dir+"/group_vars", 0o700))
	require.NoError(t, os.WriteFile(dir+"/east,west.ini", []byte("cp1"), 0o600))

	safe, err := Inventory(dir + "/east,west.ini")
	require.NoError(t, err)
	assert.False(t, strings.ContainsAny(safe, special), safe)
	data, err := os.ReadFile(safe)
	require.NoError(t, err)
	assert.Equal(t, "cp1", string(data))
	assert.DirExists(t, filepath.Dir(safe)+"/group_vars/.")

	plain, err := Safe("/no/separator")
	require.NoError(t, err)
	assert.Equal(t, "/no/separator", plain)
}

func TestNoLinkIsMadeWhereOthersCanWrite(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	links := filepath.Join(os.TempDir(), fmt.Sprint("spraycan-links-", os.Geteuid()))
	require.NoError(t, os.Mkdir(links, 0o700))
	require.NoError(t, os.Chmod(links, 0o777))
	_, err := Safe("/a:b")
	assert.ErrorContains(t, err, "is not yours alone")
}
