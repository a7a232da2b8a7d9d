package workdir

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheNewestKeyIsCarriedAndNoneIsReplaced(t *testing.T) {
	top := t.TempDir()
	put := func(name, content string, age time.Duration) {
		path := filepath.Join(top, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
	}
	put("1/kubespray-aaaaaaaaaaaa/keys/a.creds", "old", 2*time.Hour)
	put("2/kubespray-bbbbbbbbbbbb/keys/a.creds", "new", time.Hour)
	put("2/kubespray-bbbbbbbbbbbb/keys/b.creds", "other", 0)
	put("2/kubespray-bbbbbbbbbbbb/keys/notes.txt", "no key", 0)
	put("3/kubespray/keys/b.creds", "mine", 3*time.Hour)
	require.NoError(t, os.Symlink("notes.txt", top+"/2/kubespray-bbbbbbbbbbbb/keys/link.creds"))

	require.NoError(t, CarryCredentials(top+"/3", []string{top + "/1", top + "/2"}))
	carried := map[string]string{}
	entries, err := os.ReadDir(top + "/3/kubespray/keys")
	require.NoError(t, err)
	for _, entry := range entries {
		data, err := os.ReadFile(filepath.Join(top, "3/kubespray/keys", entry.Name()))
		require.NoError(t, err)
		carried[entry.Name()] = string(data)
	}
	assert.Equal(t, map[string]string{"a.creds": "new", "b.creds": "mine"}, carried)
}
