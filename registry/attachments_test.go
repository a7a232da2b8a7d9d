package registry

import (
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/bundle/attachment"
)

// withReferrers gives nginx:1 one referrer in each bundle, of the types a+json and b+json.
func withReferrers(t *testing.T) (s served, subject string) {
	s = newServed(t)
	subject = s.nginx(1)
	for i, artifactType := range []string{"a+json", "b+json"} {
		list, err := s.store.PutBytes(attachment.Index([]oci.Descriptor{
			{Digest: digest.FromString(artifactType), ArtifactType: artifactType},
		}))
		require.NoError(t, err)
		repository := s.bundles[i].Images["docker.io/library/nginx"]
		repository.Tags[attachment.FallbackTag(subject)] = list.Digest
		repository.Manifests[list.Digest] = oci.MediaTypeImageIndex
	}
	return s, subject
}

func TestReferrersAreListedUnderEveryFormOfAName(t *testing.T) {
	s, subject := withReferrers(t)
	both := []string{"a+json", "b+json"}
	fallback := "/v2/library/nginx/manifests/" + attachment.FallbackTag(subject)
	head, _ := s.request(http.MethodHead, fallback)
	for path, want := range map[string][]string{
		"/v2/docker.io/library/nginx/referrers/@":                   both,
		"/v2/library/nginx/referrers/@?ns=docker.io":                both,
		"/v2/docker.io/library/nginx/referrers/@?ns=docker.io":      both,
		"/v2/bundles/prod/1/library/nginx/referrers/@?ns=docker.io": {"a+json"},
		"/v2/library/nginx/referrers/@?artifactType=b%2Bjson":       {"b+json"},
		"/v2/library/nginx/referrers/@?artifactType=b+json":         {"b+json"},
		"/v2/library/nginx/referrers/@?artifactType=c":              nil,
		"/v2/library/nginx/referrers/@?ns=quay.io":                  nil,
		"/v2/library/nginx/referrers/" + s.nginx(0):                 nil,
		fallback: both,
		"/v2/library/nginx/manifests/" + head.Header().Get("Docker-Content-Digest"): both,
	} {
		answer, miss := s.request(http.MethodGet, strings.Replace(path, "@", subject, 1))
		require.Equal(t, http.StatusOK, answer.Code, path)
		assert.Zero(t, miss, path)
		assert.Equal(t, oci.MediaTypeImageIndex, answer.Header().Get("Content-Type"), path)
		assert.Equal(t, strings.Contains(path, "artifactType"), answer.Header().Get("OCI-Filters-Applied") != "", path)
		var index oci.Index
		require.NoError(t, json.Unmarshal(answer.Body.Bytes(), &index))
		require.NotNil(t, index.Manifests, path)
		var types []string
		for _, referrer := range index.Manifests {
			types = append(types, referrer.ArtifactType)
		}
		assert.ElementsMatch(t, want, types, path)
	}
	answer, _ := s.request(http.MethodGet, "/v2/library/nginx/referrers/latest")
	assert.Equal(t, http.StatusBadRequest, answer.Code)
}

func TestADamagedListDoesNotPassForNoReferrers(t *testing.T) {
	s, subject := withReferrers(t)
	path := s.store.Path(s.bundles[0].Images["docker.io/library/nginx"].Tags[attachment.FallbackTag(subject)])
	require.NoError(t, os.Remove(path))
	answer, _ := s.request(http.MethodGet, "/v2/library/nginx/referrers/"+subject)
	assert.Equal(t, http.StatusInternalServerError, answer.Code)
}
