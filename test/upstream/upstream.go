// Package upstream simulates the internet on loopback: files for any host, and image registries.
package upstream

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"
)

// Server holds a file of https://<host>/<path> at /files/<host>/<path>, and an image of
// <registry>/<repository> in its own registry under that whole name.
type Server struct {
	URL string

	server   *httptest.Server
	registry http.Handler

	mu        sync.Mutex
	files     map[string]file
	upstreams map[string]string
	requests  []string
	faults    []Fault
	sent      atomic.Int64
}

type file struct {
	content []byte
	etag    string
}

// Start returns a running, empty server.
func Start() *Server {
	s := &Server{
		registry: registry.New(registry.Logger(log.New(io.Discard, "", 0))),
		files:    map[string]file{}, upstreams: map[string]string{},
	}
	s.server = httptest.NewServer(s)
	s.URL = s.server.URL
	return s
}

// Close stops the server.
func (s *Server) Close() { s.server.Close() }

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.requests = append(s.requests, r.Method+" "+r.URL.Path)
	faults := s.faults
	s.mu.Unlock()
	All(faults...)(counter{w, &s.sent}, r, s.serve)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	f, isFile := s.files[r.URL.Path]
	s.mu.Unlock()
	switch {
	case isFile:
		w.Header().Set("Content-Type", "application/octet-stream")
		f.serve(w, r)
	case r.Method == http.MethodGet && (strings.Contains(r.URL.Path, "/manifests/") || r.Header.Get("Range") != ""):
		// This registry has no validators and no open ranges, which real ones have.
		whole := record(s.registry.ServeHTTP, r)
		maps.Copy(w.Header(), whole.Header())
		if whole.Code != http.StatusOK {
			w.WriteHeader(whole.Code)
			_, _ = whole.Body.WriteTo(w)
			return
		}
		file{whole.Body.Bytes(), whole.Header().Get("Docker-Content-Digest")}.serve(w, r)
	case strings.HasPrefix(r.URL.Path, "/v2"):
		w.Header().Set("ETag", fmt.Sprintf("%q", path.Base(r.URL.Path)))
		s.registry.ServeHTTP(w, r)
	default:
		http.NotFound(w, r)
	}
}

func (f file) serve(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("ETag", fmt.Sprintf("%q", f.etag))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(f.content))
}

// record returns the whole of what a handler has for a request.
func record(handle http.HandlerFunc, r *http.Request) *httptest.ResponseRecorder {
	whole := httptest.NewRecorder()
	All(IgnoreRange, Drop("If-None-Match"))(whole, r, handle)
	return whole
}

// Inject replaces the faults that requests meet. The first is the outermost.
func (s *Server) Inject(faults ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = faults
}

// TakeSent returns how many bytes of bodies were sent since the last call.
func (s *Server) TakeSent() int64 { return s.sent.Swap(0) }

type counter struct {
	http.ResponseWriter
	sent *atomic.Int64
}

// Write counts first, so that a client never has bytes that are not counted yet.
func (c counter) Write(p []byte) (int, error) {
	c.sent.Add(int64(len(p)))
	return c.ResponseWriter.Write(p)
}

func (c counter) Unwrap() http.ResponseWriter { return c.ResponseWriter }

// AddFile serves content in place of an upstream URL, and returns its checksum.
func (s *Server) AddFile(rawURL string, content []byte) string {
	u, err := url.Parse(rawURL)
	if err != nil {
		panic(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files["/files/"+u.Host+u.Path] = file{content, Checksum(content)}
	s.upstreams[u.Scheme+"://"+u.Host] = s.URL + "/files/" + u.Host
	return Checksum(content)
}

// Checksum returns "sha256:…" of content.
func Checksum(content []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }

// Spec returns the `upstreams` section that sends spraycan here for all that was added.
func (s *Server) Spec() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	spec := "upstreams:\n"
	for _, from := range slices.Sorted(maps.Keys(s.upstreams)) {
		spec += fmt.Sprintf("  %s: %s\n", from, s.upstreams[from])
	}
	return spec
}

// TakeRequests returns the "METHOD /path" of each request since the last call.
func (s *Server) TakeRequests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := s.requests
	s.requests = nil
	return requests
}
