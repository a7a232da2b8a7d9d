package registry

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/bundletest"
)

// served has prod/1 and prod/2, which disagree on nginx:1.
type served struct {
	*Registry
	bundles []*bundle.Manifest
}

func newServed(t *testing.T) served {
	dir := t.TempDir()
	s := served{Registry: New(t.Context(), dir)}
	for i, images := range [][]bundletest.Image{
		{{Ref: "docker.io/library/nginx:1", Content: "old"}, {Ref: "docker.io/library/nginx:0"}},
		{{Ref: "docker.io/library/nginx:1", Absent: []string{"arm64"}}, {Ref: "example.org:5000/a/b:2"}},
	} {
		b := bundletest.New(t, bundletest.Spec{Sequence: i + 1, Images: images})
		m, err := bundle.Extract(b.Reader(), dir, func(manifests.Blob) bool { return true })
		require.NoError(t, err)
		s.bundles = append(s.bundles, m)
	}
	return s
}

func (s served) request(method, path string) (answer *httptest.ResponseRecorder, missed Miss) {
	answer = httptest.NewRecorder()
	s.Serve(answer, httptest.NewRequest(method, path, nil), s.bundles, func(miss Miss) { missed = miss })
	return answer, missed
}

func (s served) nginx(bundle int) string {
	return s.bundles[bundle].Images["docker.io/library/nginx"].Tags["1"]
}

func TestEveryFormOfANameGivesUpstreamsBytes(t *testing.T) {
	s := newServed(t)
	other := s.bundles[1].Images["example.org:5000/a/b"].Tags["2"]
	for path, want := range map[string]string{
		"/v2/docker.io/library/nginx/manifests/1":                   s.nginx(1),
		"/v2/library/nginx/manifests/1":                             s.nginx(1),
		"/v2/library/nginx/manifests/1?ns=docker.io":                s.nginx(1),
		"/v2/docker.io/library/nginx/manifests/1?ns=docker.io":      s.nginx(1),
		"/v2/library/nginx/manifests/" + s.nginx(0):                 s.nginx(0),
		"/v2/bundles/prod/1/docker.io/library/nginx/manifests/1":    s.nginx(0),
		"/v2/bundles/prod/1/library/nginx/manifests/1?ns=docker.io": s.nginx(0),
		"/v2/bundles/prod/1/example.org_5000/a/b/manifests/2":       other,
		"/v2/a/b/manifests/2?ns=example.org:5000":                   other,
	} {
		answer, missed := s.request(http.MethodGet, path)
		assert.Equal(t, want, store.Describe(answer.Body.Bytes()).Digest, path)
		assert.Zero(t, missed, path)
	}
}

func TestOnlyWhatAClientNeedsIsAMiss(t *testing.T) {
	s := newServed(t)
	answer, _ := s.request(http.MethodGet, "/v2/library/nginx/manifests/1")
	var index oci.Index
	require.NoError(t, json.Unmarshal(answer.Body.Bytes(), &index))
	arm := index.Manifests[1].Digest.String()
	for path, want := range map[string]Miss{
		"library/nginx/manifests/9": {Image: "docker.io/library/nginx:9"},
		"quay.io/c/d/tags/list":     {Image: "quay.io/c/d"},
		"library/nginx/manifests/" + arm: {
			Image: "docker.io/library/nginx@" + arm, Platform: "linux/arm64", Of: "docker.io/library/nginx:1",
		},
		"bundles/prod/7/library/nginx/manifests/1":                              {Bundle: "prod/7"},
		"library/nginx/blobs/" + arm:                                            {},
		"library/nginx/manifests/" + strings.Replace(arm, ":", "-", 1) + ".sig": {},
	} {
		answer, missed := s.request(http.MethodGet, "/v2/"+path)
		assert.Equal(t, http.StatusNotFound, answer.Code, path)
		assert.Equal(t, want, missed, path)
	}
}

func TestABlobIsServedOnlyInItsOwnRepository(t *testing.T) {
	s := newServed(t)
	digest := s.bundles[1].Images["example.org:5000/a/b"].Blobs[0]
	answer, _ := s.request(http.MethodGet, "/v2/example.org_5000/a/b/blobs/"+digest)
	assert.Equal(t, digest, store.Describe(answer.Body.Bytes()).Digest)
	answer, _ = s.request(http.MethodGet, "/v2/library/nginx/blobs/"+digest)
	assert.Equal(t, http.StatusNotFound, answer.Code)
}

func TestListsCoverAllBundlesAndComeInPages(t *testing.T) {
	s := newServed(t)
	for path, want := range map[string]string{
		"/v2/library/nginx/tags/list":            `"tags":["0","1"]`,
		"/v2/library/nginx/tags/list?n=1&last=0": `"tags":["1"]`,
		"/v2/_catalog":                           `["docker.io/library/nginx","example.org_5000/a/b"]`,
		"/v2/_catalog?n=1":                       `["docker.io/library/nginx"]`,
	} {
		answer, _ := s.request(http.MethodGet, path)
		assert.Contains(t, answer.Body.String(), want, path)
	}
}

func TestNothingCanBeWritten(t *testing.T) {
	s := newServed(t)
	for _, method := range []string{http.MethodPut, http.MethodPost, http.MethodPatch, http.MethodDelete} {
		answer, _ := s.request(method, "/v2/library/nginx/manifests/1")
		assert.Equal(t, http.StatusMethodNotAllowed, answer.Code, method)
	}
}

func TestADamagedManifestIsNotServedByItsTag(t *testing.T) {
	s := newServed(t)
	var reported string
	s.Damaged = func(_ *http.Request, digest string) { reported = digest }
	require.NoError(t, os.WriteFile(s.store.Path(s.nginx(1)), []byte("{}"), 0o644))
	answer, _ := s.request(http.MethodGet, "/v2/library/nginx/manifests/1")
	assert.Equal(t, http.StatusInternalServerError, answer.Code)
	assert.Equal(t, s.nginx(1), reported)
}

func TestANameOnAReplacedMirrorGivesTheBundledImage(t *testing.T) {
	s := newServed(t)
	s.bundles[0].Lock.Replaces = []string{"old.example:5000"}
	const old = "/old.example_5000/hub/library/nginx/manifests/"
	for _, query := range []string{"", "?ns=old.example:5000"} {
		answer, missed := s.request(http.MethodGet, "/v2/bundles/prod/1"+old+"1"+query)
		assert.Equal(t, s.nginx(0), store.Describe(answer.Body.Bytes()).Digest)
		assert.Zero(t, missed)
	}
	_, missed := s.request(http.MethodGet, "/v2/bundles/prod/1"+old+"9")
	assert.Equal(t, "docker.io/library/nginx:9", missed.Image)
	_, missed = s.request(http.MethodGet, "/v2/bundles/prod/2"+old+"1")
	assert.Equal(t, "old.example:5000/hub/library/nginx:1", missed.Image, "prod/2 replaces no mirror")
}
