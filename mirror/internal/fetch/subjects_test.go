package fetch_test

import (
	"context"
	"crypto/sha512"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/mirror/internal/image"
	"github.com/spraycan/spraycan/test/loopback"
	"github.com/spraycan/spraycan/test/upstream"
)

func TestMain(m *testing.M) {
	// The logins of whoever runs the tests stay out of them.
	for _, name := range []string{"HOME", "DOCKER_CONFIG", "NETRC", "REGISTRY_AUTH_FILE", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"} {
		os.Setenv(name, "/nonexistent")
	}
	m.Run()
}

const (
	size     = 200_000
	fileURL  = "https://example.org/a.tar.gz"
	imageRef = "example.org/app:1"
)

var (
	tarball  = upstream.TarGzip(upstream.Noise(1, size))
	index    = mutate.Annotations(empty.Index, map[string]string{"padding": fmt.Sprintf("%x", upstream.Noise(2, size/2))}).(remote.Taggable)
	manifest = func() []byte { raw, _ := index.RawManifest(); return raw }()
)

// subject is one way to download something of about the same size.
type subject struct {
	name    string
	path    string // a part of its path at the server
	content []byte
	// pinned subjects know their checksum, and kept ones outlive a run.
	pinned, kept bool
	get          func(ctx context.Context, w *world) (manifests.Blob, error)
}

func fileWith(checksum string) func(context.Context, *world) (manifests.Blob, error) {
	return func(ctx context.Context, w *world) (manifests.Blob, error) {
		return w.client.File(ctx, fileURL, checksum)
	}
}

var (
	pinnedFile = subject{"file", "/files/", tarball, true, true, fileWith(upstream.Checksum(tarball))}
	longFile   = subject{"file with SHA-512", "/files/", tarball, true, true, fileWith(fmt.Sprintf("sha512:%x", sha512.Sum512(tarball)))}
	looseFile  = subject{"file without checksum", "/files/", tarball, false, true, fileWith("")}
	stream     = subject{"stream", "/files/", tarball, false, false, func(ctx context.Context, w *world) (manifests.Blob, error) {
		response, err := w.client.Get(ctx, fileURL, nil)
		if err != nil {
			return manifests.Blob{}, err
		}
		defer response.Body.Close()
		return w.client.Cache.Put(response.Body)
	}}
	layer = subject{"layer", "/blobs/", tarball, true, true, func(ctx context.Context, w *world) (manifests.Blob, error) {
		blob := store.Describe(tarball)
		return blob, w.images.FetchPart(ctx, imageRef, manifests.Part{Blob: blob})
	}}
	pinnedManifest = subject{"manifest by digest", "/manifests/", manifest, true, false, func(ctx context.Context, w *world) (manifests.Blob, error) {
		blob := store.Describe(manifest)
		return blob, w.images.FetchPart(ctx, imageRef, manifests.Part{Blob: blob, Manifest: true})
	}}
	looseManifest = subject{"manifest by tag", "/manifests/", manifest, false, false, func(ctx context.Context, w *world) (manifests.Blob, error) {
		artifact, err := w.images.Pin(ctx, manifests.Need{Ref: imageRef}, manifests.Artifact{})
		return artifact.Blob, err
	}}

	everything = []subject{pinnedFile, longFile, looseFile, stream, layer, pinnedManifest, looseManifest}
	inRegistry = []subject{layer, pinnedManifest, looseManifest}
)

// world is an upstream that has every subject, and a client with an empty cache.
type world struct {
	subject
	t      *testing.T
	up     *upstream.Server
	client *fetch.Client
	images *image.Puller
}

func startUpstream(t *testing.T) *upstream.Server {
	up := upstream.Start()
	t.Cleanup(up.Close)
	up.AddFile(fileURL, tarball)
	_, err := up.AddLayer("example.org/app:layer", tarball)
	require.NoError(t, err)
	_, err = up.Push(imageRef, index)
	require.NoError(t, err)
	return up
}

// newClient reaches the upstream at address, which may hold a login.
func newClient(t testing.TB, address string) *fetch.Client {
	upstreams := map[string]string{"example.org/app": address + "/example.org/app", "example.org": address + "/files/example.org"}
	client, err := fetch.New(store.New(t.TempDir()), upstreams, nil)
	require.NoError(t, err)
	return client
}

func newWorld(t *testing.T, up *upstream.Server, address string, s subject) *world {
	client := newClient(t, address)
	images := image.NewPuller(client)
	up.Inject()
	up.TakeRequests()
	up.TakeSent()
	return &world{s, t, up, client, images}
}

// simulate runs test for each subject, over pipes and on a clock that skips all waiting.
func simulate(t *testing.T, subjects []subject, test func(t *testing.T, w *world)) {
	t.Parallel()
	up := startUpstream(t)
	for _, s := range subjects {
		t.Run(s.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w, listener, server := newWorld(t, up, up.URL, s), make(loopback.Pipes), &http.Server{Handler: up}
				w.client.DialWith(listener.Dial)
				go func() { _ = server.Serve(listener) }()
				defer server.Close()
				test(t, w)
			})
		})
	}
}

// inject applies faults to the subject alone.
func (w *world) inject(faults ...upstream.Fault) { w.up.Inject(upstream.On(w.path, faults...)) }

// expect requires that the download brings content into the cache.
func (w *world) expect(content []byte) {
	w.t.Helper()
	blob, err := w.get(w.t.Context(), w)
	require.NoError(w.t, err)
	require.Equal(w.t, store.Describe(content), blob)
	_, err = w.client.Cache.ReadAll(blob)
	require.NoError(w.t, err)
}

// expectCheaply also requires that the server sent at most 5% more than the subject.
func (w *world) expectCheaply() {
	w.t.Helper()
	w.expect(w.content)
	require.InEpsilon(w.t, len(w.content), w.up.TakeSent(), 0.05)
}

func (w *world) failure() error {
	w.t.Helper()
	_, err := w.get(w.t.Context(), w)
	require.Error(w.t, err)
	return err
}

// requests counts those for a part of a path since the last call.
func (w *world) requests(part string) int {
	return strings.Count(strings.Join(w.up.TakeRequests(), "\n"), part)
}
