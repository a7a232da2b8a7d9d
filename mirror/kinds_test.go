package mirror

import (
	"bytes"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/signing"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/test/loopback"
	"github.com/spraycan/spraycan/test/upstream"
)

// TestEveryKind is the suite that every fetcher and every resolver must pass.
func TestEveryKind(t *testing.T) {
	handlers := (&Mirror{client: &fetch.Client{}}).newHandlers()
	require.Len(t, handlers, len(manifests.Kinds()), "each kind has one row in either table")
	for _, repository := range packageRepositories {
		assert.Contains(t, samples[manifests.KindPackage], string(repository.packaging))
	}
	for _, info := range manifests.Kinds() {
		t.Run(string(info.Kind), func(t *testing.T) {
			h, err := (&Mirror{handlers: handlers}).handlerOf(manifests.Need{Kind: info.Kind})
			require.NoError(t, err, "add a row to newHandlers")
			require.NotEqual(t, h.fetcher == nil, h.resolver == nil, "it has either a fetcher or a resolver")
			require.NotEmpty(t, samples[info.Kind], "add it to samples")
			for name, publish := range samples[info.Kind] {
				t.Run(name, func(t *testing.T) { newSample(t, info.Kind, publish).check() })
			}
		})
	}
}

func (s *sample) check() {
	lock := s.checkPins()
	s.checkRepeats(lock)
	first := s.checkFetches(lock)
	second := s.checkFetches(lock)
	s.checkIndex(lock, first, second)
	s.checkRefusesOtherBytes(lock)
}

func (s *sample) checkPins() *manifests.Lock {
	lock, err := s.lock(Options{})
	require.NoError(s.t, err)
	require.NotEmpty(s.t, lock.Artifacts)
	for _, artifact := range lock.Artifacts {
		assert.Equal(s.t, s.kind, artifact.Kind)
		_, err := artifact.Parse()
		assert.NoError(s.t, err)
	}
	read, err := manifests.ReadLock(bytes.NewReader(lock.Marshal()))
	require.NoError(s.t, err)
	assert.True(s.t, lock.Equal(read))
	return lock
}

func (s *sample) checkRepeats(lock *manifests.Lock) {
	again, err := s.lock(Options{})
	require.NoError(s.t, err)
	assert.Equal(s.t, lock, again, "another cache gives the same lock")

	s.requests.Store(0)
	again, err = s.lock(Options{Earlier: lock, Frozen: true})
	require.NoError(s.t, err)
	assert.Equal(s.t, lock, again)
	assert.Zero(s.t, s.requests.Load(), "what is pinned is not asked for again")

	_, err = s.lock(Options{Earlier: &manifests.Lock{}, Frozen: true})
	assert.Error(s.t, err, "a frozen lock gains nothing")
}

func (s *sample) checkFetches(lock *manifests.Lock) *Mirror {
	m := s.mirror(Options{Earlier: lock})
	require.NoError(s.t, m.Fetch(s.t.Context(), lock.Artifacts))
	for _, artifact := range lock.Artifacts {
		for _, blob := range artifact.Blobs() {
			_, err := m.client.Cache.ReadAll(blob)
			require.NoError(s.t, err, artifact.Ref)
		}
	}
	s.requests.Store(0)
	require.NoError(s.t, m.Fetch(s.t.Context(), lock.Artifacts))
	assert.Zero(s.t, s.requests.Load(), "what is cached is not asked for again")
	return m
}

func (s *sample) checkIndex(lock *manifests.Lock, first, second *Mirror) {
	paths, err := first.Index(lock, s.signer())
	require.NoError(s.t, err)
	again, err := second.Index(lock, s.signer())
	require.NoError(s.t, err)
	assert.Equal(s.t, paths, again, "the index is reproducible")
	for path, blob := range paths {
		assert.True(s.t, fs.ValidPath(path), path)
		assert.True(s.t, first.client.Cache.Has(blob), path)
	}
	h, err := first.handlerOf(manifests.Need{Kind: s.kind})
	require.NoError(s.t, err)
	_, hasIndex := h.downloader().(indexer)
	assert.Equal(s.t, hasIndex, len(paths) > 0)
}

func (s *sample) checkRefusesOtherBytes(lock *manifests.Lock) {
	s.tampering.Store(true)
	s.requests.Store(0)
	m := s.mirror(Options{Earlier: lock})
	assert.Error(s.t, m.Fetch(s.t.Context(), lock.Artifacts))
	assert.NotZero(s.t, s.requests.Load())
	for _, artifact := range lock.Artifacts {
		isInLock := store.Describe([]byte(artifact.Metadata)) == artifact.Blob
		assert.Equal(s.t, isInLock, m.client.Cache.Has(artifact.Blob), artifact.Ref)
	}
}

func TestAnUnknownKindIsAnError(t *testing.T) {
	s := newSample(t, "snap", sampleFile)
	const message = `cannot fetch artifacts of the kind "snap"`
	_, err := s.lock(Options{})
	assert.ErrorContains(t, err, message)
	artifacts := []manifests.Artifact{{Need: s.wants.Downloads[0]}}
	assert.ErrorContains(t, s.mirror(Options{}).Fetch(t.Context(), artifacts), message)
	_, err = s.mirror(Options{}).Index(&manifests.Lock{Artifacts: artifacts}, nil)
	assert.ErrorContains(t, err, message)
	assert.Zero(t, s.requests.Load())
}

// sample is a spec that asks for one kind, and the upstreams on loopback that have it.
type sample struct {
	t     *testing.T
	kind  manifests.Kind
	spec  *manifests.Spec
	wants Wants
	up    *upstream.Server
	// changed, if set, is what upstream serves while it is tampering. Otherwise one bit changes.
	changed   []byte
	tampering atomic.Bool
	requests  atomic.Int64
}

func newSample(t *testing.T, kind manifests.Kind, publish func(*sample)) *sample {
	loopback.Only(t)
	t.Setenv("NETRC", filepath.Join(t.TempDir(), "netrc"))
	s := &sample{t: t, kind: kind, up: upstream.Start()}
	t.Cleanup(s.up.Close)
	s.up.Inject(s.intercept)
	s.spec = &manifests.Spec{Dir: t.TempDir(), Upstreams: map[string]string{}}
	s.spec.Controller.Disabled = true
	publish(s)
	redirected, err := manifests.ParseSpec("spraycan.yaml", []byte("name: prod\n"+s.up.Spec()))
	require.NoError(t, err)
	maps.Copy(s.spec.Upstreams, redirected.Upstreams)
	return s
}

// intercept counts a request, and changes its answer while the sample is tampering.
func (s *sample) intercept(w http.ResponseWriter, r *http.Request, next http.HandlerFunc) {
	s.requests.Add(1)
	if !s.tampering.Load() {
		next(w, r)
		return
	}
	answer := httptest.NewRecorder()
	next(answer, r)
	content := answer.Body.Bytes()
	isIndex := strings.HasSuffix(r.URL.Path, "/index.yaml") || answer.Header().Get("Content-Type") == "application/json"
	if s.changed != nil {
		content = s.changed
	} else if len(content) > 0 && !isIndex {
		content[len(content)/2] ^= 1
	}
	w.Header().Set("Content-Type", answer.Header().Get("Content-Type"))
	w.WriteHeader(answer.Code)
	_, _ = w.Write(content)
}

// serve returns the URL of an upstream besides s.up.
func (s *sample) serve(handler http.Handler) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.intercept(w, r, handler.ServeHTTP)
	}))
	s.t.Cleanup(server.Close)
	return server.URL
}

// proxy is serve for a mock that has its own server.
func (s *sample) proxy(address string) string {
	target, err := url.Parse(address)
	require.NoError(s.t, err)
	return s.serve(httputil.NewSingleHostReverseProxy(target))
}

func (s *sample) want(ref string, platforms ...string) {
	wanted := manifests.Need{Kind: s.kind, Ref: ref, Platforms: platforms, Origin: manifests.OriginExtra}
	s.wants.Downloads = append(s.wants.Downloads, wanted)
}

func (s *sample) write(name string, content []byte) {
	require.NoError(s.t, os.WriteFile(s.spec.Path(name), content, 0o644))
}

var testKey = sync.OnceValues(signing.GeneratePGPKey)

func (s *sample) signer() bundle.IndexSigner {
	key, err := testKey()
	require.NoError(s.t, err)
	return key
}

// mirror returns one with an empty cache.
func (s *sample) mirror(options Options) *Mirror {
	options.Cache = s.t.TempDir()
	options.Gaps = &gap.Collector{}
	m, err := New(s.spec, options)
	require.NoError(s.t, err)
	return m
}

func (s *sample) lock(options Options) (*manifests.Lock, error) {
	lock := &manifests.Lock{Format: manifests.LockFormat, Name: "prod", Sequence: 1}
	return lock, s.mirror(options).Lock(s.t.Context(), s.wants, lock)
}
