package e2e

import (
	"encoding/json"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/bundletest"
	"github.com/spraycan/spraycan/test/harness"
)

func barBundle(t *testing.T, sequence int, content string) *bundletest.Bundle {
	return bundletest.New(t, bundletest.Spec{
		Name: "bar", Sequence: sequence, Files: map[string]string{"https://example.org/tool": content},
		Images: []bundletest.Image{{Ref: "nginx:1", Content: content}},
	})
}

func TestARepairChangesNoDefaultAndNoShortPath(t *testing.T) {
	t.Parallel()
	u := harness.New(t)
	first := barBundle(t, 1, "one")
	u.Pub = first.Pub
	site := u.Serve(first.Path)
	u.Run("install", barBundle(t, 2, "two").Path, "--no-start")
	_, manifest := site.Get("/v2/library/nginx/manifests/1")
	require.NoError(t, os.Remove(store.New(u.Path("site")).Path(store.Describe([]byte("one")).Digest)))

	repair := u.Run("install", first.Path, "--no-start")
	assert.Contains(t, repair.Stdout, "installed bar/1")
	assert.NotContains(t, repair.Stderr, "warning")
	for path, want := range map[string]string{
		"/files/example.org/tool": "two", "/bundles/bar/1/files/example.org/tool": "one", "/v2/library/nginx/manifests/1": manifest,
	} {
		_, body := site.Get(path)
		assert.Equal(t, want, body, path)
	}
	assert.Regexp(t, `(?s)bar/1.*bar/2`, u.Run("status").Stdout, "the last is the default")
}

func TestStatusFailsOnASiteWhoseBlobsAreGone(t *testing.T) {
	t.Parallel()
	u := harness.New(t)
	b := barBundle(t, 1, "one")
	u.Pub = b.Pub
	site := u.Serve(b.Path)
	require.NoError(t, os.Remove(store.New(u.Path("site")).Path(store.Describe([]byte("one")).Digest)))
	assert.Contains(t, u.Fail(4, "status"), "cannot serve https://example.org/tool")

	require.NoError(t, os.RemoveAll(u.Path("site/blobs")))
	assert.Regexp(t, `(?s)bar/1.*install`, u.Fail(4, "status"))
	u.Fail(4, "status", "--misses")
	code, _ := site.Get("/healthz")
	assert.Equal(t, 503, code)
	assert.Contains(t, u.Run("status", "--json").Stdout, `"healthy": false`, "a repair begins with this")

	u.Run("install", b.Path, "--no-start")
	assert.Contains(t, u.Run("status", "--json").Stdout, `"healthy": true`)
	require.NoError(t, os.Remove(u.Path("site/bin/spraycan")))
	assert.Contains(t, u.Fail(4, "status"), "bin/spraycan")
}

func TestABundleForAnotherArchitectureIsAGap(t *testing.T) {
	t.Parallel()
	u := harness.New(t)
	other := map[string]string{"amd64": "arm64", "arm64": "amd64"}[runtime.GOARCH]
	install := func(code int, policy string) string {
		b := bundletest.New(t, bundletest.Spec{Edit: func(lock *manifests.Lock, _ func([]byte) manifests.Blob) {
			lock.Site.Arch = other
			require.NoError(t, json.Unmarshal([]byte(policy), lock))
		}})
		return u.Fail(code, "install", b.Path, "--pub", b.Pub, "--no-start", "--site", t.TempDir())
	}
	id := "site-arch:" + runtime.GOARCH
	assert.Contains(t, install(4, `{"waive": []}`), id)
	assert.NotContains(t, install(0, `{"waive": [{"gap": "`+id+`", "reason": "it only serves"}]}`), "warning")
	assert.Contains(t, install(0, `{}`), "warning", "a lock that predates gaps")
}

func TestNoSecretOfAMissedURLIsKeptOrShown(t *testing.T) {
	t.Parallel()
	u := withFormat1(t)
	require.NoError(t, fileio.ExtractTar(strings.NewReader(u.Read("site.tar.gz")), u.Dir))
	recorded := strings.Replace(u.Read("site/misses/misses.json"), "/missed", "/missed?pwd=hunter2", 1)
	u.Write("site/misses/misses.json", recorded)
	assert.Contains(t, u.Run("status").Stdout, "missed?pwd=REDACTED")
	u.Run("install", "bundle.tar", "--no-start")
	assert.NotContains(t, u.Read("site/misses/misses.json"), "hunter2")

	u.Write("site/misses/misses.json", recorded)
	site := u.Resume()
	for _, query := range []string{"pwd=hunter2", "v=1&code=hunter2", "hunter2"} {
		site.Get("/files/example.org/new?" + query)
	}
	_, page := site.Get("/")
	assert.Contains(t, page, "new?v=1&amp;code=REDACTED")
	assert.NotContains(t, page+u.Run("status", "--json").Stdout+u.Read("serve.log"), "hunter2")
	u.Expect(1, "grep", "-r", "hunter2", "site/misses")
}

func TestABundleWithARewordedReasonInstallsOverItsNumber(t *testing.T) {
	t.Parallel()
	u := harness.New(t)
	worded := func(why string) *bundletest.Bundle {
		return bundletest.New(t, bundletest.Spec{
			Files: map[string]string{"https://example.org/tool": "one"},
			Edit:  func(lock *manifests.Lock, _ func([]byte) manifests.Blob) { lock.Artifacts[0].Why = why },
		})
	}
	first := worded("a test asks for it")
	u.Run("install", first.Path, "--pub", first.Pub, "--no-start")
	// v0.1.0 recorded the digest of the lock's text, without its installer.
	text := *first.Manifest.Lock
	text.Installer = ""
	state := strings.Replace(u.Read("site/site.json"), first.Manifest.Lock.Digest(), store.Describe(text.Marshal()).Digest, 1)
	u.Write("site/site.json", state)
	u.Run("install", worded("the spec names it").Path, "--no-start")
	assert.Contains(t, u.Fail(1, "install", bundletest.New(t, bundletest.Spec{}).Path, "--no-start"), "another lock")
}
