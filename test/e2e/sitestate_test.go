package e2e

import (
	"encoding/json"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/bundletest"
	"github.com/spraycan/spraycan/test/harness"
)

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
