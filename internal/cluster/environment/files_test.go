package environment

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/test/bundletest"
)

func TestOnlyWhatCanBeMadeAgainIsNotTheUsers(t *testing.T) {
	b := bundletest.New(t, bundletest.Spec{})
	options := site.InstallOptions{Pub: b.Pub, Addresses: []string{"127.0.0.1:1"}}
	s, err := site.Install(t.Context(), t.TempDir(), b.Reader(), options)
	require.NoError(t, err)
	e, err := New(s, "a", "prod/1")
	require.NoError(t, err)
	require.NoError(t, e.Save())
	e.Unlock()
	own := map[string]string{
		"facts/cp1":                             `{"ansible_default_ipv4": {}}`,
		"facts.old/s1_cp1":                      `{"__payload__": "{}"}`,
		"facts/localhost":                       `{}`,
		"logs/0001-20260101T000000Z-deploy.log": "",
	}
	users := map[string]string{
		"facts/mine.tfstate":   `{"version": 4}`,
		"facts/notes":          "ansible_",
		"logs/notes.log":       "",
		"artifacts/admin.conf": "",
	}
	for _, files := range []map[string]string{own, users} {
		for name, content := range files {
			require.NoError(t, writeBelow(e.Path(), name, []byte(content)))
		}
	}
	found, err := e.UsersFiles()
	require.NoError(t, err)
	require.Len(t, found, len(users))
	for name := range users {
		assert.Contains(t, found, e.Path(name))
	}
	assert.ErrorIs(t, e.Remove(false), fault.Usage)
	assert.FileExists(t, e.Path("facts/notes"))
	require.NoError(t, e.Remove(true))
	assert.NoDirExists(t, e.Path())
}
