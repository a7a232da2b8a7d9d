package tree

import (
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/test/loopback"
	"github.com/spraycan/spraycan/test/need"
)

func TestARepositoryOnAPlainFileServer(t *testing.T) {
	need.Tool(t, "git")
	loopback.Only(t)
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull) // The user's may sign commits, or name a proxy.
	dir := t.TempDir()
	run := func(args ...string) string {
		out, err := git(t.Context(), dir, append([]string{"-c", "user.name=test", "-c", "user.email=test@example.org"}, args...)...)
		require.NoError(t, err)
		return out
	}
	commit := func(branch string) string {
		run("checkout", "-b", branch)
		run("commit", "--allow-empty", "--message", branch)
		return run("rev-parse", "HEAD")
	}
	run("init")
	old, current := commit("master"), commit("trunk")
	run("update-server-info")
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()
	client, err := fetch.New(store.New(t.TempDir()), nil, nil)
	require.NoError(t, err)

	all := func(string) (fileio.TarFilter, error) { return nil, nil }
	for revision, want := range map[string]string{"": current, "master": old, old[:10]: old} {
		got, err := FromGit(t.Context(), client, server.URL+"/.git", revision, all)
		require.NoError(t, err)
		assert.Equal(t, want, got.ID, revision)
	}
}
