package server

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/store"
)

func TestATruncatedBlobIsAnErrorAndNoMiss(t *testing.T) {
	s := serve(t, repositories())
	require.NoError(t, os.Truncate(s.site.Store().Path(store.Describe([]byte("0123456789")).Digest), 4))
	assert.Equal(t, http.StatusInternalServerError, s.get("/files/example.org/tool").code)
	assert.Empty(t, s.missed())
	assert.Contains(t, strings.Join(s.site.Status(time.Time{}).Warnings, ""), "lost or damaged 1 of the blobs of prod/1, and so cannot serve https://example.org/tool; install it again")
}

func TestDamageIsNotServedUntilItIsRepaired(t *testing.T) {
	t.Parallel()
	s := serve(t, repositories(), images(2, "two"))
	h := s.handler()
	b, err := s.site.Find("prod/2")
	require.NoError(t, err)
	layer, file := b.Images["docker.io/library/nginx"].Blobs[0], store.Describe([]byte("0123456789")).Digest
	codes := func() (found []int) {
		for _, path := range []string{"/v2/library/nginx/blobs/" + layer, "/files/example.org/tool", "/healthz"} {
			found = append(found, h.answer(secret.Login{}, path).Code)
		}
		return found
	}
	require.NoError(t, os.Truncate(s.site.Store().Path(layer), 4))
	assert.Equal(t, []int{500, 200, 200}, codes())

	require.NoError(t, os.WriteFile(s.site.Store().Path(file), []byte("0123456780"), 0o644))
	h.scrub(t.Context())
	assert.Equal(t, []int{500, 500, 503}, codes())
	assert.Contains(t, h.log.String(), "cannot serve https://example.org/tool")
	h = s.handler()
	assert.Equal(t, []int{500, 500, 503}, codes(), "after a restart")

	s.install(repositories())
	s.install(images(2, "two"))
	assert.Equal(t, []int{200, 200, 200}, codes())
}

func TestAServerThatCannotMarkDamageRemembersIt(t *testing.T) {
	t.Parallel()
	s := serve(t, repositories())
	h := s.handler()
	require.NoError(t, os.WriteFile(s.site.Store().Path(store.Describe([]byte("0123456789")).Digest), []byte("0123456780"), 0o644))
	require.NoError(t, os.RemoveAll(filepath.Join(s.dir, "misses"))) // No mode would keep root from writing there.
	h.scrub(t.Context())
	assert.Contains(t, h.log.String(), "a restart will forget")
	assert.Equal(t, 500, h.answer(secret.Login{}, "/files/example.org/tool").Code)
	assert.Equal(t, 503, h.answer(secret.Login{}, "/healthz").Code)
	s.install(repositories())
	assert.Equal(t, 200, h.answer(secret.Login{}, "/files/example.org/tool").Code)
}

func TestADamagedManifestIsNotServedByItsTag(t *testing.T) {
	t.Parallel()
	s := serve(t, images(1, "one"))
	const path = "/v2/library/nginx/manifests/1"
	h, whole := s.handler(), s.get(path).body
	digest := store.Describe([]byte(whole)).Digest
	require.NoError(t, os.WriteFile(s.site.Store().Path(digest), []byte(strings.Replace(whole, "sha256", "sha265", 1)), 0o644))
	assert.Equal(t, 500, h.answer(secret.Login{}, path).Code)
	assert.Contains(t, h.log.String(), digest+" is damaged")
	s.install(images(1, "one"))
	assert.Equal(t, whole, s.get(path).body)
}
