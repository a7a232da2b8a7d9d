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
	"slices"
	"strings"
	"sync"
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
	files     map[string][]byte
	upstreams map[string]string
	requests  []string
	intercept func(http.ResponseWriter, *http.Request) bool
}

// Start returns a running, empty server.
func Start() *Server {
	s := &Server{
		registry: registry.New(registry.Logger(log.New(io.Discard, "", 0))),
		files:    map[string][]byte{}, upstreams: map[string]string{},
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
	content, isFile := s.files[r.URL.Path]
	intercept := s.intercept
	s.mu.Unlock()
	switch {
	case intercept != nil && intercept(w, r):
	case isFile:
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("ETag", fmt.Sprintf("%q", Checksum(content)))
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	case strings.HasPrefix(r.URL.Path, "/v2"):
		s.registry.ServeHTTP(w, r)
	default:
		http.NotFound(w, r)
	}
}

// Intercept lets handle answer a request in the server's place, by returning true.
func (s *Server) Intercept(handle func(http.ResponseWriter, *http.Request) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = handle
}

// AddFile serves content in place of an upstream URL, and returns its checksum.
func (s *Server) AddFile(rawURL string, content []byte) string {
	u, err := url.Parse(rawURL)
	if err != nil {
		panic(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files["/files/"+u.Host+u.Path] = content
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
