package rpm

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/signing"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/distro"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/test/rpmrepo"
)

type (
	packages = []rpmrepo.Package
	list     = []string
)

var siteKey = sync.OnceValues(signing.GeneratePGPKey)

// builder is a connected host with one upstream.
type builder struct {
	t       testing.TB
	client  *fetch.Client
	log     bytes.Buffer
	request distro.Request
}

func newBuilder(t testing.TB, upstreams map[string]string) *builder {
	b := &builder{t: t, request: distro.Request{Node: manifests.Node{OS: "rocky-8", Arch: "amd64"}}}
	var err error
	b.client, err = fetch.New(store.New(t.TempDir()), upstreams, ui.NewLog(&b.log))
	require.NoError(t, err)
	b.client.Gaps = &gap.Collector{}
	return b
}

func serve(t testing.TB, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func files(repo *rpmrepo.Repo) http.Handler { return http.FileServer(http.Dir(repo.Dir)) }

func builderOf(t testing.TB, repo *rpmrepo.Repo) *builder {
	return newBuilder(t, nil).use(serve(t, files(repo)), repo)
}

func (b *builder) use(url string, repo *rpmrepo.Repo) *builder {
	b.request.Dir, b.request.Node.Repos = repo.Dir, []manifests.Repo{{URL: url, Keys: list{"key.asc"}}}
	return b
}

func (b *builder) tryLock(wanted ...string) ([]manifests.Artifact, error) {
	b.request.Wanted = nil
	for _, name := range wanted {
		b.request.Wanted = append(b.request.Wanted, manifests.Need{Ref: name, Origin: manifests.OriginExtra, Why: "extra.packages"})
	}
	return Lock(b.t.Context(), b.client, b.request)
}

func (b *builder) lock(wanted ...string) []manifests.Artifact {
	b.t.Helper()
	artifacts, err := b.tryLock(wanted...)
	require.NoError(b.t, err)
	return artifacts
}

func (b *builder) download(artifacts []manifests.Artifact) []manifests.Artifact {
	for _, a := range artifacts {
		if strings.HasPrefix(a.Ref, "http") {
			_, err := b.client.File(b.t.Context(), a.Ref, a.Digest)
			require.NoError(b.t, err)
		}
	}
	return artifacts
}

func (b *builder) index(artifacts []manifests.Artifact) (map[string]manifests.Blob, error) {
	key, err := siteKey()
	require.NoError(b.t, err)
	return Index(artifacts, b.client.Cache, key)
}

// serveTo makes the artifacts a node's only repository.
func (b *builder) serveTo(node *rpmrepo.Node, artifacts []manifests.Artifact) {
	paths, err := b.index(artifacts)
	require.NoError(b.t, err)
	node.UseSite(serve(b.t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if blob, ok := paths[r.URL.Path[1:]]; ok {
			http.ServeFile(w, r, b.client.Cache.Path(blob.Digest))
		} else {
			http.NotFound(w, r)
		}
	})), b.request.Node.OS, "")
}

// names lists all but keys, with the version unless it is 1-1, and marks 32-bit packages.
func names(artifacts []manifests.Artifact) (found list) {
	for _, a := range artifacts {
		name := strings.TrimSuffix(a.Name+" "+a.Version, " 1-1")
		if strings.Contains(a.Metadata, "<arch>i686<") {
			name += ".i686"
		}
		if !strings.HasPrefix(a.Ref, refKey) {
			found = append(found, name)
		}
	}
	slices.Sort(found)
	return found
}
