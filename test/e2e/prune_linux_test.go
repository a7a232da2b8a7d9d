package e2e

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestInstallNeverDeletesAndPruneKeepsSharedBlobs(t *testing.T) {
	t.Parallel()
	k := newUpkeep(t)
	dir := k.makeSite(k.Path("site"), k.old)
	live := k.Resume()
	k.succeed(dir, installing(k.delta)...)
	require.Equal(t, []string{"prod/1", "prod/2"}, k.watch(dir).requireWhole())
	status, _ := live.Get("/files/example.org/only-1")
	require.Equal(t, http.StatusOK, status)

	before := contentsOf(t, dir)
	dry := k.Run("prune", "--dry-run")
	assert.Regexp(t, `^free  prod/1  nothing needs it\nkeep  prod/2  the newest of its name\nwould free 4\d\d KiB`, dry.Stdout)
	assert.Contains(t, dry.Stderr, "deployed by hand needs --keep")
	var plan struct {
		Blobs struct{ Paths []string }
	}
	require.NoError(t, json.Unmarshal([]byte(k.Run("prune", "--dry-run", "--json").Stdout), &plan))
	require.Equal(t, before, contentsOf(t, dir))

	assert.Equal(t, strings.Replace(dry.Stdout, "would free", "freed", 1), k.Run("prune").Stdout)
	var gone []string
	after := contentsOf(t, dir)
	for path := range before {
		if after[path] == "" {
			gone = append(gone, path)
		}
	}
	assert.ElementsMatch(t, plan.Blobs.Paths, gone)
	assert.Len(t, contentsOf(t, dir+"/blobs/sha256"), len(contentsOf(t, k.makeSite(t.TempDir(), k.next)+"/blobs/sha256")))
	for path, want := range map[string]int{
		"/files/example.org/shared": 200, "/v2/registry.k8s.io/pause/tags/list": 200, "/healthz": 200,
		"/files/example.org/only-1": 404, "/bundles/prod/1/apt/debian-12/InRelease": 404,
	} {
		status, _ := live.Get(path)
		assert.Equal(t, want, status, path)
	}
	k.succeed(dir, installing(k.delta)...) // whose base is gone
	assert.Equal(t, []string{"prod/2"}, k.watch(dir).requireWhole())
}
