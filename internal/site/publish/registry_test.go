package publish

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/distribution/distribution/v3/configuration"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/bundletest"
	"github.com/spraycan/spraycan/test/need"
)

// distribution is Debian's docker-registry behind TLS.
type distribution struct {
	*httptest.Server
	options Options
	storage string
	writes  atomic.Int32
}

// interceptor sees each request first, and reports whether it has answered.
type interceptor func(w http.ResponseWriter, r *http.Request) bool

// startRegistry runs docker-registry on a socket, and returns a proxy for it.
func startRegistry(t *testing.T, storage string) http.Handler {
	dir, err := os.MkdirTemp("", "registry") // A socket's path must be short.
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	require.NoError(t, os.WriteFile(dir+"/config.yml", fmt.Appendf(nil,
		"version: 0.1\nstorage: {filesystem: {rootdirectory: %q}}\nhttp: {net: unix, addr: %q, relativeurls: true}\n", storage, dir+"/sock"), 0o644))
	daemon := exec.CommandContext(t.Context(), need.Tool(t, "docker-registry"), "serve", dir+"/config.yml")
	require.NoError(t, daemon.Start())
	t.Cleanup(func() { _ = daemon.Wait() })
	dial := func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", dir+"/sock") }
	require.Eventually(t, func() bool {
		conn, err := dial(t.Context(), "", "")
		return err == nil && conn.Close() == nil
	}, 3*time.Minute, 20*time.Millisecond)
	return &httputil.ReverseProxy{
		Transport: &http.Transport{DialContext: dial},
		ErrorLog:  log.New(io.Discard, "", 0),
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: "registry"}) },
	}
}

func newDistribution(t *testing.T, intercept interceptor) *distribution {
	d := &distribution{storage: t.TempDir()}
	app := startRegistry(t, d.storage)
	d.Server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			d.writes.Add(1)
		}
		if intercept == nil || !intercept(w, r) {
			app.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(d.Close)
	d.options = Options{Registry: d.Listener.Addr().String(), CAFile: filepath.Join(t.TempDir(), "ca.pem")}
	require.NoError(t, os.WriteFile(d.options.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: d.Certificate().Raw}), 0o644))
	return d
}

// tag returns what the registry's storage has for a tag.
func (d *distribution) tag(repository, tag string) string {
	link, _ := os.ReadFile(filepath.Join(d.storage, "docker/registry/v2/repositories", repository, "_manifests/tags", tag, "current/link"))
	return string(link)
}

func imageOf(t *testing.T, s *site.Site, bundle string) manifests.Artifact {
	b, err := s.Find(bundle)
	require.NoError(t, err)
	return b.Lock.Find(manifests.KindImage)[0]
}

func images(images ...bundletest.Image) bundletest.Spec { return bundletest.Spec{Images: images} }

// withAlias adds the first image again under another name.
func withAlias(spec bundletest.Spec, name string) bundletest.Spec {
	spec.Edit = func(lock *manifests.Lock, _ func([]byte) manifests.Blob) {
		alias := lock.Artifacts[0]
		alias.Ref = name
		lock.Artifacts = append(lock.Artifacts, alias)
	}
	return spec
}

func TestSharedLayersAreMountedWithTokensThatExpire(t *testing.T) {
	t.Parallel()
	s := install(t, withAlias(images(bundletest.Image{Ref: "a.org:5000/app:1"}), "quay.io/b/app:2"))
	var epoch, uploads atomic.Int32
	d := newDistribution(t, func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/token" {
			fmt.Fprintf(w, `{"token": "%d %s"}`, epoch.Load(), strings.Join(r.URL.Query()["scope"], " "))
			return true
		}
		if r.Method == http.MethodPatch && uploads.Add(1) == 1 {
			epoch.Add(1)
		}
		token, from := r.Header.Get("Authorization"), r.URL.Query().Get("from")
		if strings.HasPrefix(token, fmt.Sprint("Bearer ", epoch.Load(), " ")) && (from == "" || strings.Contains(token, from+":pull")) {
			return false
		}
		w.Header().Set("WWW-Authenticate", `Bearer realm="https://`+r.Host+`/token",service="test"`)
		w.WriteHeader(http.StatusUnauthorized)
		return true
	})
	d.options.Registry += "/k8s/"
	dry := d.options
	dry.DryRun = true
	planned, _ := run(t, 0, s, dry)
	assert.Zero(t, d.writes.Load())
	first, _ := run(t, 0, s, d.options)
	assert.Equal(t, planned, first)
	assert.Equal(t, [2]int{2 + 4, 2 + 2}, [2]int{first.Uploaded, first.Linked}, "blobs and manifests; mounts and tags")
	assert.Equal(t, imageOf(t, s, "").Digest, d.tag("k8s/a.org_5000/app", "1"))
	assert.Equal(t, imageOf(t, s, "").Digest, d.tag("k8s/quay.io/b/app", "2"))

	d.writes.Store(0)
	second, _ := run(t, 0, s, d.options)
	assert.Equal(t, 10, second.Present)
	assert.Zero(t, d.writes.Load())
}

func TestATagMovesOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	newer := images(bundletest.Image{Ref: "nginx:1", Content: "newer"}, bundletest.Image{Ref: "nginx:2"})
	newer.Sequence = 2
	s, d := install(t, images(bundletest.Image{Ref: "nginx:1"}), newer), newDistribution(t, nil)
	run(t, 0, s, d.options, "prod/1")
	_, message := run(t, 1, s, d.options)
	assert.Contains(t, message, "docker.io/library/nginx:1: the registry has it as "+imageOf(t, s, "prod/1").Digest+" and prod/2 as ")
	assert.Equal(t, imageOf(t, s, "prod/1").Digest, d.tag("docker.io/library/nginx", "1"))
	assert.NotEmpty(t, d.tag("docker.io/library/nginx", "2"))

	d.options.MoveTags = true
	moved, _ := run(t, 0, s, d.options)
	assert.Equal(t, []Change{{Action: actionTag, Name: "docker.io/library/nginx:1", Replaced: true}}, moved.Changes)
	assert.Equal(t, imageOf(t, s, "prod/2").Digest, d.tag("docker.io/library/nginx", "1"))
	d.options.MoveTags = false
	run(t, 0, s, d.options)

	empty := newDistribution(t, nil)
	_, message = run(t, 1, s, empty.options)
	assert.Contains(t, message, "nginx:1: prod/1 and prod/2 have different images under this tag")
	assert.Empty(t, empty.tag("docker.io/library/nginx", "1"))
}

func TestARefusedSparseIndexGetsSettingsThatExist(t *testing.T) {
	t.Parallel()
	s := install(t, images(bundletest.Image{Ref: "a.org/sparse:1", Absent: []string{"arm64"}}, bundletest.Image{Ref: "a.org/whole:1"}))
	strict := newDistribution(t, nil)
	outcome, message := run(t, 1, s, strict.options)
	assert.Len(t, outcome.Failures, 1)
	assert.Contains(t, message, "not published:\n  a.org/sparse:1\nset `")
	assert.NotEmpty(t, strict.tag("a.org/whole", "1"))

	quoted := strings.Split(message, "`")
	_, err := manifests.ParseSpec("spraycan.yaml", []byte("name: prod\n"+quoted[1]))
	require.NoError(t, err)
	config, err := configuration.Parse(strings.NewReader("version: 0.1\nstorage: inmemory\n" + quoted[3]))
	require.NoError(t, err)
	assert.EqualValues(t, "none", config.Validation.Manifests.Indexes.Platforms)
}

func TestPassingFaultsAreRetried(t *testing.T) {
	t.Parallel()
	s := install(t, images(bundletest.Image{Ref: "a.org/app:1"}))
	var patches, manifestPuts atomic.Int32
	var refusedAt atomic.Pointer[time.Time]
	d := newDistribution(t, func(w http.ResponseWriter, r *http.Request) bool {
		switch now := time.Now(); {
		case r.Method == http.MethodPatch && patches.Add(1) <= 2:
			panic(http.ErrAbortHandler)
		case r.Method != http.MethodPut || !strings.Contains(r.URL.Path, "/manifests/"):
			return false
		case manifestPuts.Add(1) > 1:
			assert.GreaterOrEqual(t, now.Sub(*refusedAt.Load()), time.Second)
			return false
		default:
			refusedAt.Store(&now)
			w.Header().Set("Date", "Fri, 31 Dec 1999 00:00:00 GMT")
			w.Header().Set("Retry-After", "Fri, 31 Dec 1999 00:00:01 GMT")
			w.WriteHeader(http.StatusTooManyRequests)
			return true
		}
	})
	run(t, 0, s, d.options)
	assert.Equal(t, imageOf(t, s, "").Digest, d.tag("a.org/app", "1"))
}

func TestAServerThatKeepsFailingIsGivenUp(t *testing.T) {
	t.Parallel()
	var spec bundletest.Spec
	for i := range 3 * maxExhausted {
		spec.Images = append(spec.Images, bundletest.Image{Ref: fmt.Sprint("a.org/app", i)})
	}
	var asked sync.Map
	d := newDistribution(t, func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path != "/v2/" {
			asked.Store(r.URL.Path, true)
			w.WriteHeader(http.StatusBadGateway)
		}
		return r.URL.Path != "/v2/"
	})
	outcome, message := run(t, 1, install(t, spec), d.options)
	assert.Equal(t, 1, strings.Count(message, errGivenUp.Error()))
	assert.True(t, slices.ContainsFunc(outcome.Failures, func(failure string) bool { return strings.Contains(failure, "502") }))
	paths := 0
	for range asked.Range {
		paths++
	}
	assert.LessOrEqual(t, paths, maxExhausted+parallel)
}

func TestDamageOnEitherSideIsNoticed(t *testing.T) {
	t.Parallel()
	s, d := install(t, images(bundletest.Image{Ref: "a.org/app:1"})), newDistribution(t, nil)
	layer := imageOf(t, s, "").Parts[0].Digest
	flip(t, s.Store().Path(layer))
	outcome, _ := run(t, 3, s, d.options)
	assert.Equal(t, []string{
		"a.org/app:1: " + errHeldBack.Error(),
		"a.org/app@" + layer + ": the site's copy is damaged; install its bundle again to repair it",
	}, outcome.Failures)
	assert.Equal(t, 1, outcome.Uploaded, "only the config")
	flip(t, s.Store().Path(layer))
	run(t, 0, s, d.options)

	hex := strings.TrimPrefix(layer, "sha256:")
	stored := filepath.Join(d.storage, "docker/registry/v2/blobs/sha256", hex[:2], hex, "data")
	flip(t, stored)
	d.options.Verify = true
	_, message := run(t, 3, s, d.options)
	assert.Contains(t, message, layer+": "+errNotKept.Error())
	require.NoError(t, os.Remove(stored))
	repaired, _ := run(t, 0, s, d.options)
	assert.Len(t, repaired.Changes, 1)
}

func TestTLSIsNeverDroppedUnasked(t *testing.T) {
	t.Parallel()
	s, d := install(t, images(bundletest.Image{Ref: "a.org/app:1"})), newDistribution(t, nil)
	_, message := run(t, 1, s, Options{Registry: d.options.Registry})
	assert.Contains(t, message, "pass its PEM file with --ca")
	plain := httptest.NewServer(d.Config.Handler)
	defer plain.Close()
	_, message = run(t, 1, s, Options{Registry: plain.Listener.Addr().String()})
	assert.Contains(t, message, "pass --plain-http")
	assert.Zero(t, d.writes.Load())
	run(t, 0, s, Options{Registry: plain.Listener.Addr().String(), PlainHTTP: true})
}
