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

func TestPruneFollowsRealEnvironments(t *testing.T) {
	p := newInstalled(t)
	p.Run("env", "create", "a", "-i", "hosts.ini")
	p.up.AddFile("https://example.org/new", []byte("new"))
	p.spec(miniSpec + "extra: {files: [{url: 'https://example.org/new'}]}")
	p.build("2.tar", "--since", "1.tar")
	p.Run("install", "2.tar", "--no-start")
	assert.Contains(t, p.Run("prune").Stdout, "keep  prod/1  environment a is pinned to it")

	p.Run("upgrade", "a", "--bundle", "prod/2", "--skip-preflight", "--", "--limit", "etcd")
	assert.Contains(t, p.Run("prune").Stdout, "environment a has an unfinished upgrade to it")
	p.Run("upgrade", "a", "--bundle", "prod/1", "--skip-preflight")
	assert.NotContains(t, p.Run("prune").Stdout, "unfinished")

	p.Run("env", "update", "a", "--bundle", "prod/2")
	p.Run("deploy", "a", "--skip-preflight", "--", "--check")
	assert.Contains(t, p.Run("prune").Stdout, "keep  prod/1  nodes of a may pull from it")
	p.Run("deploy", "a", "--skip-preflight")
	require.DirExists(t, p.Path("site/environments/a/bundles/prod/1"))
	assert.Contains(t, p.Run("prune").Stdout, "free  prod/1")
	assert.NoDirExists(t, p.Path("site/environments/a/bundles/prod/1"))
	p.Run("env", "update", "a")

	// A later delta has no binary, and relies on the site's.
	p.spec(miniSpec)
	p.Write("status.json", p.Run("status", "--json").Stdout)
	p.build("3.tar", "--since", "status.json")
	assert.NotContains(t, p.Expect(0, "tar", "-tf", "3.tar").Stdout, "spraycan")
	p.Run("install", "3.tar", "--no-start")
	p.Expect(0, p.Path("site/bin/spraycan"), "status")
}
