package image

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/test/loopback"
)

// untypedIndex does not state its media type, which is optional.
const untypedIndex = `{"schemaVersion": 2, "manifests": []}`

// pinFrom pins an image from a registry that upstreams names for a prefix.
func pinFrom(t *testing.T, prefix, reference string, registry http.HandlerFunc) (manifests.Artifact, error) {
	loopback.Only(t)
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(registry)
	defer server.Close()
	client, err := fetch.New(store.New(t.TempDir()), map[string]string{prefix: server.URL}, nil)
	require.NoError(t, err)
	return NewPuller(client).Pin(t.Context(), manifests.Need{Ref: reference}, manifests.Artifact{})
}

func serveAs(contentType string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v2/" && r.URL.Path != "/v2/team/app/manifests/1" {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", contentType)
		fmt.Fprint(w, untypedIndex)
	}
}

const indexType = "application/vnd.oci.image.index.v1+json"

func TestParametersOfAManifestsTypeAreIgnored(t *testing.T) {
	artifact, err := pinFrom(t, "example.org", "example.org/team/app:1", serveAs(indexType+"; charset=utf-8"))
	require.NoError(t, err)
	assert.Equal(t, indexType, artifact.MediaType)
}

func TestSchema1IsRefusedWithTheWayRound(t *testing.T) {
	const schema1 = "application/vnd.docker.distribution.manifest.v1+prettyjws"
	_, err := pinFrom(t, "example.org", "example.org/team/app:1", serveAs(schema1))
	assert.ErrorContains(t, err, "skopeo copy --format v2s2")
}

func TestAMirrorOfDockerHubServesAllItsNames(t *testing.T) {
	names := []string{"docker.io", "index.docker.io", "registry-1.docker.io", "registry.hub.docker.com"}
	for _, prefix := range names {
		for _, registry := range names {
			_, err := pinFrom(t, prefix, registry+"/team/app:1", serveAs(indexType))
			assert.NoError(t, err, "%s under upstreams, for an image of %s", prefix, registry)
		}
	}
}

func TestATokenServiceMayBeOnAnotherPortOfTheRegistrysAddressOnly(t *testing.T) {
	tokens := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"token": "granted"}`)
	}))
	defer tokens.Close()
	withRealm := func(realm string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer granted" {
				w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="%s/jwt/auth",service="registry"`, realm))
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			serveAs(indexType)(w, r)
		}
	}
	_, err := pinFrom(t, "example.org", "example.org/team/app:1", withRealm(tokens.URL))
	require.NoError(t, err)

	own, err := url.Parse(tokens.URL)
	require.NoError(t, err)
	_, err = pinFrom(t, "example.org", "example.org/team/app:1", withRealm("http://[::1]:"+own.Port()))
	assert.ErrorContains(t, err, "private or link-local")
}
