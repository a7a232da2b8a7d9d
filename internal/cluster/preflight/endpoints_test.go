package preflight

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/overrides"
)

func sites(urls ...string) (all overrides.Endpoints) {
	for _, url := range urls {
		all.Sites = append(all.Sites, overrides.Endpoint{URL: url})
	}
	return all
}

func TestOnlyAnEndpointWithNoStandInStopsARun(t *testing.T) {
	all := sites("https://one", "https://two")
	all.Registry = &overrides.Endpoint{URL: "https://registry"}
	for facts, want := range map[string][2]int{
		"endpoint1=refused": {1, 0}, // Files come from there.
		"endpoint2=refused": {0, 1},
		"endpoint3=refused": {1, 0},
		"endpoint3=curl: (22) The requested URL returned error: 404":               {0, 0},
		"endpoint3=E: Failed to fetch https://registry/healthz  401  Unauthorized": {0, 0},
	} {
		node := judge(Site{Endpoints: all}, answer{Output: "spraycan:finished=yes\nspraycan:uid=0\nspraycan:machine=x86_64\nspraycan:python=yes\nspraycan:" + facts})
		assert.Equal(t, want, [2]int{len(node.Problems), len(node.Warnings)}, facts)
	}
}

func TestStockNamesWhatAnEndpointLacks(t *testing.T) {
	published := http.FileServerFS(fstest.MapFS{
		"pub/bundles/prod/1/files/example.org/a b":       {Data: []byte("abc")},
		"pub/bundles/prod/1/files/example.org/cut":       {Data: []byte("a")},
		"v2/pub/example.org_5000/app/manifests/1":        {},
		"v2/pub/example.org_5000/app/manifests/sha256:1": {},
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "right" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		published.ServeHTTP(w, r)
	}))
	defer server.Close()
	three := manifests.Blob{Size: 3}
	b := &bundle.Manifest{Name: "prod", Sequence: 1, Lock: &manifests.Lock{}, Tables: bundle.Tables{
		Files: map[string]manifests.Blob{"example.org/a b": three, "example.org/cut": three},
		Paths: map[string]manifests.Blob{"apt/key.asc": three, "charts/index.yaml": three},
		Images: map[string]bundle.Repository{
			"example.org:5000/app": {Tags: map[string]string{"1": "sha256:1", "2": "sha256:1"}, Manifests: map[string]string{"sha256:1": ""}},
		},
	}}
	all, named := sites("https://site.invalid"), &overrides.Endpoint{URL: server.URL + "/pub", User: "me", Password: "right"}
	all.Files, all.Registry = named, named
	err := CheckEndpoints(t.Context(), all, b).Err()
	require.ErrorIs(t, err, fault.Missing)
	assert.Regexp(t, "3 of the items .*/charts/index.yaml, .*/example.org/cut, .*/app/manifests/2;", err.Error())

	named.Password = "wrong"
	assert.ErrorContains(t, CheckEndpoints(t.Context(), all, b).Err(), "refuses the login")

	spare := CheckEndpoints(t.Context(), sites("https://site.invalid", server.URL), b)
	require.NoError(t, spare.Err())
	assert.Contains(t, strings.Join(spare[0].Warnings, ""), "asks for one")
}
