package server

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/site/misses"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/browser"
	"github.com/spraycan/spraycan/test/bundletest"
)

func TestStatusPageInChromiumKeepsHostileTextAsText(t *testing.T) {
	t.Parallel()
	b := bundletest.New(t, bundletest.Spec{
		Files: map[string]string{"https://example.org/a": "a", "https://example.org/b": "b"}, Images: []bundletest.Image{{Ref: "nginx:1"}},
		Edit: func(lock *manifests.Lock, _ func([]byte) manifests.Blob) {
			lock.Kubespray = browser.Hostile("version\u202e")
		},
	})
	installed, err := site.Install(t.Context(), t.TempDir(), b.Reader(), site.InstallOptions{Pub: b.Pub, Addresses: []string{"127.0.0.1:1"}})
	require.NoError(t, err)
	handler := New(t.Context(), installed, nil)
	missed := []string{browser.Hostile("miss"), strings.Repeat("w", 900), "gpj\u202e.exe"}
	for _, name := range missed {
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/files/example.org/"+url.PathEscape(name), nil))
		require.Equal(t, http.StatusNotFound, answer.Code)
		// A request's own is escaped by the time that it is recorded, and the file of misses could hold anything.
		require.NoError(t, handler.misses.Record(misses.Miss{Kind: misses.KindPath, Ref: name}))
	}

	page := browser.Render(t, handler)
	assert.Equal(t, "spraycan site", page.Title)
	assert.Contains(t, page.Text, "Clients asked for 6 things that no bundle has")
	for _, want := range []string{"prod/1", "Files: 2", "Container images: 1", b.Signer.Fingerprint()[:19], browser.Hostile("version[U+202E]")} {
		assert.Contains(t, page.Sections["bundles"], want)
	}
	for _, want := range []string{strings.ReplaceAll(missed[0], `"`, `\"`), missed[1], `gpj\u202e.exe`} {
		assert.Contains(t, page.Sections["misses"], want)
	}
	assert.Equal(t, []string{"ca.crt", "healthz", "metrics", "#misses"}, page.Links)
}
