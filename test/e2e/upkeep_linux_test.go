package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/site/server"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/test/bundletest"
	"github.com/spraycan/spraycan/test/harness"
	"github.com/spraycan/spraycan/test/upstream"
)

// upkeep is a user inside the gap with two releases, each of which shares content with the other.
type upkeep struct {
	*harness.User
	t                *testing.T
	old, next, delta *bundletest.Bundle
}

func newUpkeep(t *testing.T) *upkeep {
	release := func(n int, since *bundletest.Bundle) *bundletest.Bundle {
		return bundletest.New(t, bundletest.Spec{
			Sequence: n, Since: since, Spraycan: fmt.Sprintf("v1.%d.0", n),
			Files: map[string]string{
				"https://example.org/shared":                        bundletest.Noise(0, 20<<10),
				fmt.Sprintf("https://example.org/v1.%d/kubelet", n): bundletest.Noise(9, 150<<10) + fmt.Sprint(n),
				fmt.Sprintf("https://example.org/only-%d", n):       bundletest.Noise(byte(n), 300<<10),
			},
			Images: []bundletest.Image{{Ref: "registry.k8s.io/pause:3"}, {Ref: "registry.k8s.io/kube-proxy:v1", Content: fmt.Sprint(n)}},
			Paths:  map[string]string{"apt/debian-12/InRelease": fmt.Sprint("index ", n)},
		})
	}
	k := &upkeep{User: harness.New(t), t: t, old: release(1, nil), next: release(2, nil)}
	k.delta = release(2, k.old)
	require.True(t, slices.ContainsFunc(k.delta.Manifest.Entries, bundle.Entry.IsPatch))
	return k
}

// in returns the same user and bundles for a subtest.
func (k upkeep) in(t *testing.T) *upkeep {
	k.User, k.t = harness.New(t), t
	return &k
}

func installing(b *bundletest.Bundle) []string {
	return []string{"install", b.Path, "--pub", b.Pub, "--address", "127.0.0.1:1", "--no-start"}
}

// on prepares a command for the site in dir.
func (k *upkeep) on(dir string, args ...string) *exec.Cmd {
	return k.Command(k.Binary, append([]string{args[0], "--site", dir}, args[1:]...)...)
}

func (k *upkeep) succeed(dir string, args ...string) {
	k.t.Helper()
	result := k.Exec(k.on(dir, args...))
	require.Zero(k.t, result.Code, "%s\n%s", args, result.Stderr)
}

// makeSite installs bundles in dir.
func (k *upkeep) makeSite(dir string, bundles ...*bundletest.Bundle) string {
	for _, b := range bundles {
		_, err := site.Install(k.t.Context(), dir, b.Reader(), site.InstallOptions{Pub: b.Pub, Addresses: []string{"127.0.0.1:1"}})
		require.NoError(k.t, err)
	}
	return dir
}

// copySite replaces dir with a copy of a site.
func (k *upkeep) copySite(from, dir string) {
	require.NoError(k.t, os.RemoveAll(dir))
	require.NoError(k.t, os.CopyFS(dir, os.DirFS(from)))
}

// watcher is a server that was started before a change, and is never restarted.
type watcher struct {
	t       *testing.T
	dir     string
	handler http.Handler
}

func (k *upkeep) watch(dir string) *watcher {
	s, err := site.Open(dir)
	require.NoError(k.t, err)
	return &watcher{k.t, dir, server.New(k.t.Context(), s, nil)}
}

func (w *watcher) get(path string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	request.Header.Set("Accept", "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json")
	w.handler.ServeHTTP(response, request)
	return response
}

// requireServes asks for every path of a bundle, and checks each answer's digest.
func (w *watcher) requireServes(m *bundle.Manifest) {
	w.t.Helper()
	want, prefix := map[string]string{}, "/bundles/"+m.ID()+"/"
	for key, blob := range m.Files {
		want[prefix+"files/"+key] = blob.Digest
	}
	for key, blob := range m.Paths {
		want[prefix+key] = blob.Digest
	}
	for name, repository := range m.Images {
		for tag, digest := range repository.Tags {
			want["/v2"+prefix+name+"/manifests/"+tag] = digest
		}
		for digest := range repository.Manifests {
			want["/v2"+prefix+name+"/manifests/"+digest] = digest
		}
		for _, digest := range repository.Blobs {
			want["/v2"+prefix+name+"/blobs/"+digest] = digest
		}
	}
	require.NotEmpty(w.t, want)
	for path, digest := range want {
		response := w.get(path)
		require.Equal(w.t, digest, store.Describe(response.Body.Bytes()).Digest, "%s: status %d", path, response.Code)
	}
}

// requireWhole checks that all which the site lists is served, and returns that.
func (w *watcher) requireWhole() (ids []string) {
	w.t.Helper()
	s, err := site.Open(w.dir)
	require.NoError(w.t, err)
	bundles, err := s.Bundles()
	require.NoError(w.t, err)
	for _, b := range bundles {
		w.requireServes(b.Manifest)
		ids = append(ids, b.ID())
	}
	require.Equal(w.t, http.StatusOK, w.get("/healthz").Code)
	return ids
}

// shapeOf is what two sites with one history have in common: their paths, and the content of those
// that hold no date or key.
func shapeOf(t *testing.T, dir string) map[string]string {
	shape := map[string]string{}
	for path, sum := range contentsOf(t, dir) {
		name := strings.TrimPrefix(path, dir)
		if name == "/site.json" || strings.HasPrefix(name, "/ca.") || strings.HasPrefix(name, "/tls/") {
			sum = upstream.Checksum(nil)
		}
		shape[name] = sum
	}
	return shape
}
