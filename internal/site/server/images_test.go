package server

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/test/bundletest"
)

func images(sequence int, content string) bundletest.Spec {
	return bundletest.Spec{Sequence: sequence, Images: []bundletest.Image{
		{Ref: "registry.k8s.io/pause:3.10", Content: content, Absent: []string{"arm64"}},
		{Ref: "registry.k8s.io/pause:" + content}, {Ref: "nginx:1"}, {Ref: "example.org:5000/team/app:1"},
		{Ref: "[fd00::5]:5000/app:1"}, {Ref: "quay.io/bundles/x/1/app:1"},
	}}
}

func (s *served) digestOf(id, repository, tag string) string {
	b, err := s.site.Find(id)
	require.NoError(s.t, err)
	return b.Images[repository].Tags[tag]
}

func TestEveryFormOfARepositorysName(t *testing.T) {
	s := serve(t, images(1, "one"), images(2, "two"))
	old, moved := s.digestOf("prod/1", "registry.k8s.io/pause", "3.10"), s.digestOf("prod/2", "registry.k8s.io/pause", "3.10")
	nginx, app := s.digestOf("", "docker.io/library/nginx", "1"), s.digestOf("", "example.org:5000/team/app", "1")
	require.NotEqual(t, old, moved)
	for path, digest := range map[string]string{
		"registry.k8s.io/pause/manifests/3.10":                                   moved,
		"registry.k8s.io/pause/manifests/" + old:                                 old,
		"pause/manifests/3.10?ns=registry.k8s.io":                                moved,
		"bundles/prod/1/registry.k8s.io/pause/manifests/3.10":                    old,
		"bundles/prod/1/pause/manifests/3.10?ns=registry.k8s.io":                 old,
		"bundles/prod/1/registry.k8s.io/pause/manifests/3.10?ns=registry.k8s.io": old,
		"bundles/prod/1/registry.k8s.io/pause/manifests/two":                     s.digestOf("", "registry.k8s.io/pause", "two"),
		"library/nginx/manifests/1":                                              nginx,
		"docker.io/nginx/manifests/1":                                            nginx,
		"library/nginx/manifests/1?ns=docker.io":                                 nginx,
		"example.org_5000/team/app/manifests/1":                                  app,
		"bundles/prod/1/example.org:5000/team/app/manifests/1":                   app,
		"team/app/manifests/1?ns=example.org%3A5000":                             app,
		"bundles/x/1/app/manifests/1?ns=quay.io":                                 s.digestOf("", "quay.io/bundles/x/1/app", "1"),
		"ipv6__fd00-0000-0000-0000-0000-0000-0000-0005_5000/app/manifests/1":     s.digestOf("", "[fd00::5]:5000/app", "1"),
	} {
		got := s.get("/v2/" + path)
		assert.Equal(t, digest, store.Describe([]byte(got.body)).Digest, "%s: %s", path, got.body)
		assert.Equal(t, oci.MediaTypeImageIndex, got.header.Get("Content-Type"), path)
		assert.Equal(t, digest, s.ask(http.MethodHead, "/v2/"+path).header.Get("Docker-Content-Digest"), path)
	}
	assert.Empty(t, s.missed())
	assert.Equal(t, http.StatusNotFound, s.get("/v2/bundles/prod/1/pause/manifests/3.10?ns=quay.io").code)
	assert.Equal(t, http.StatusNotFound, s.get("/v2/registry.k8s.io/pause/manifests/9?ns=registry.k8s.io").code)
	assert.Equal(t, []string{"quay.io/pause:3.10", "registry.k8s.io/pause:9"}, s.missed())
}

func TestListsComeInPages(t *testing.T) {
	s := serve(t, images(1, "one"), images(2, "two"))
	first := s.get("/v2/pause/tags/list?ns=registry.k8s.io&n=2")
	assert.JSONEq(t, `{"name": "registry.k8s.io/pause", "tags": ["3.10", "one"]}`, first.body)
	next := first.header.Get("Link")
	require.Regexp(t, `^<.*>; rel="next"$`, next)
	assert.JSONEq(t, `{"name": "registry.k8s.io/pause", "tags": ["two"]}`, s.get(next[1:len(next)-len(`>; rel="next"`)]).body)
	assert.JSONEq(t, `{"repositories": ["docker.io/library/nginx", "example.org_5000/team/app"]}`, s.get("/v2/_catalog?n=2").body)
	assert.JSONEq(t, `{"repositories": ["registry.k8s.io/pause"]}`, s.get("/v2/_catalog?last=quay.io/bundles/x/1/app").body)
}

func TestSkopeoPullsASparseIndex(t *testing.T) {
	s, certs := serve(t, images(1, "one")), t.TempDir()
	require.NoError(t, os.Symlink(s.site.CAFile(), filepath.Join(certs, "ca.crt")))
	pull := func(arch, image string) (string, error) {
		return s.tool("skopeo", "--insecure-policy", "--override-arch", arch, "copy", "--src-cert-dir", certs, "docker://"+s.address+"/"+image, "dir:"+t.TempDir())
	}
	digest := s.digestOf("", "registry.k8s.io/pause", "3.10")
	for _, image := range []string{"registry.k8s.io/pause:3.10", "registry.k8s.io/pause@" + digest, "bundles/prod/1/example.org_5000/team/app:1"} {
		out, err := pull("amd64", image)
		require.NoError(t, err, out)
	}
	var listed struct{ Tags []string }
	require.NoError(t, json.Unmarshal([]byte(s.mustRun("skopeo", "list-tags", "--cert-dir", certs, "docker://"+s.address+"/registry.k8s.io/pause")), &listed))
	assert.Equal(t, []string{"3.10", "one"}, listed.Tags)
	assert.Empty(t, s.missed())

	out, err := pull("arm64", "registry.k8s.io/pause:3.10")
	require.Error(t, err, out)
	assert.Equal(t, []string{"registry.k8s.io/pause:3.10 for linux/arm64"}, s.missed())
	assert.Contains(t, s.site.Status(time.Time{}).SpecLines, "nodes:\n  - {arch: amd64}\n  - {arch: arm64}\n")

	s.install(bundletest.Spec{Sequence: 2, Images: []bundletest.Image{{Ref: "registry.k8s.io/pause:3.10", Content: "one", Carried: []string{"amd64", "arm64"}}}})
	out, err = pull("arm64", "bundles/prod/1/registry.k8s.io/pause:3.10")
	require.NoError(t, err, out)
	assert.Empty(t, s.missed())
}

func TestALayerResumesAndStaysInItsRepository(t *testing.T) {
	s := serve(t, images(1, "one"))
	b, err := s.site.Find("")
	require.NoError(t, err)
	digest := b.Images["docker.io/library/nginx"].Blobs[0]
	whole, err := os.ReadFile(s.site.Store().Path(digest))
	require.NoError(t, err)
	assert.Equal(t, string(whole[9:]), s.mustRun("curl", "-sSf", "--cacert", s.site.CAFile(), "--range", "9-", s.site.URL()+"/v2/library/nginx/blobs/"+digest))
	assert.Equal(t, http.StatusNotFound, s.get("/v2/registry.k8s.io/pause/blobs/"+digest).code)
}
