// Package server serves every bundle of a site on one port. Each protocol is a table from path to
// blob, so the server looks up a path and sends a file. What it cannot find, it records as a miss.
package server

import (
	"context"
	"net/http"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/site/access"
	"github.com/spraycan/spraycan/internal/site/misses"
	"github.com/spraycan/spraycan/internal/site/probe"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/registry"
)

// Server is the handler of a site.
type Server struct {
	log                               *ui.Log
	registry                          *registry.Registry
	metrics                           *metrics
	misses                            *misses.Recorder
	damagedFiles                      atomic.Pointer[damagedFiles]
	missLog, damageLog, connectionLog limitedLog
	page                              pageCache
	// lastRefusal is when a wrong login was last logged, in Unix time.
	lastRefusal atomic.Int64

	mu     sync.Mutex
	latest *snapshot
	// problem is why the site could not be read last time, so that it is logged once.
	problem string
}

// snapshot is the site at one moment. A request sees one from start to end.
type snapshot struct {
	site      *site.Site
	bundles   site.Bundles
	manifests []*bundle.Manifest
	// damage is why some bundles are not served.
	damage error
	// sizes has every blob of the bundles, by digest.
	sizes map[string]int64
	// overview is the status page without its misses.
	overview func() overview
	// closed is set if the site asks for a login, which passwords check.
	closed    bool
	passwords access.Hashes
}

// New returns a handler that follows the site as bundles are installed.
func New(ctx context.Context, s *site.Site, log *ui.Log) *Server {
	server := &Server{
		log: log, registry: registry.New(ctx, s.Dir()), misses: misses.NewRecorder(s.ServiceDir()),
		missLog:       limitedLog{out: log, subject: "misses"},
		damageLog:     limitedLog{out: log, subject: "damaged blobs"},
		connectionLog: limitedLog{out: log, subject: "connections"},
	}
	server.registry.Damaged = server.logDamage
	server.damagedFiles.Store(&damagedFiles{})
	server.adopt(s)
	server.metrics = newMetrics(server)
	return server
}

// adopt takes a new snapshot of the site.
func (s *Server) adopt(opened *site.Site) {
	snap := &snapshot{site: opened, sizes: map[string]int64{}, closed: len(opened.Accounts()) > 0}
	var err error
	snap.passwords, err = opened.PasswordHashes()
	if err != nil {
		s.log.Warnf("refusing every login: %v", err)
	}
	snap.bundles, snap.damage = opened.Bundles()
	if snap.damage != nil {
		s.log.Warnf("%v", snap.damage)
	}
	var ids []string
	for _, b := range snap.bundles {
		snap.manifests = append(snap.manifests, b.Manifest)
		ids = append(ids, b.ID())
		for _, blob := range b.Blobs() {
			snap.sizes[blob.Digest] = blob.Size
		}
	}
	snap.overview = sync.OnceValue(snap.summarize)
	s.misses.Forget(snap.bundles.Satisfy)
	s.log.Printf("bundles: %s", strings.Join(ids, ", "))
	s.latest = snap
	s.problem = ""
}

// current returns the site as it is now, or as it last was if it has become unreadable.
func (s *Server) current() *snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest.site.Changed() {
		if opened, err := site.Open(s.latest.site.Dir()); err == nil {
			s.adopt(opened)
		} else if err.Error() != s.problem {
			s.problem = err.Error()
			s.log.Warnf("still serving the site as it was: %v", err)
		}
	}
	return s.latest
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.metrics.handler.ServeHTTP(w, r) }

func (s *Server) route(w http.ResponseWriter, r *http.Request) {
	snap := s.current()
	w.Header().Set("X-Content-Type-Options", "nosniff")
	// apt asks a flat repository for "./InRelease", and joined URLs often have a slash too many.
	name := path.Clean("/" + r.URL.Path)
	if name == layout.StatusPagePath || name == layout.MetricsPath {
		// net/http lifts the deadline for the connection's next request.
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(requestTimeout))
	}
	file, isFile := strings.CutPrefix(name, "/"+layout.FilesDir+"/")
	bundleID, inBundle, _ := layout.CutBundlePath(name)
	switch {
	case strings.Count(r.Header.Get("Range"), ",") >= maxRanges:
		http.Error(w, "the request has too many ranges", http.StatusBadRequest)
	case needsLogin(name) && !snap.admits(r):
		s.refuse(w, r)
	case name == layout.RegistryRoot || strings.HasPrefix(name, layout.RegistryRoot+"/"):
		s.serveImage(w, r, snap)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "this site is read-only", http.StatusMethodNotAllowed)
	case isFile:
		s.serveFile(w, r, snap, nil, file)
	case inBundle != "":
		s.serveBundle(w, r, snap, bundleID, inBundle)
	case name == layout.StatusPagePath:
		s.servePage(w, snap)
	case name == layout.HealthPath:
		s.serveHealth(w, snap)
	case name == layout.MetricsPath:
		s.metrics.page.ServeHTTP(w, r)
	case name == layout.CAPath && snap.site.CAFile() != "":
		w.Header().Set("Content-Type", "application/x-pem-file")
		http.ServeFile(w, r, snap.site.CAFile())
	default:
		http.NotFound(w, r)
	}
}

func (s *Server) serveImage(w http.ResponseWriter, r *http.Request, snap *snapshot) {
	digest := path.Base(r.URL.Path)
	if size, known := snap.sizes[digest]; known && !s.isWhole(snap, manifests.Blob{Digest: digest, Size: size}) {
		s.reportDamage(w, r, digest)
		return
	}
	s.registry.Serve(w, r, snap.manifests, func(miss registry.Miss) {
		if miss.Bundle != "" {
			s.record(r, pathMiss(layout.BundlePath(miss.Bundle)))
		} else {
			s.record(r, misses.Miss{Kind: manifests.KindImage, Ref: miss.Image, Platform: miss.Platform, Of: miss.Of})
		}
	})
}

func (s *Server) serveHealth(w http.ResponseWriter, snap *snapshot) {
	w.Header().Set(probe.IDHeader, snap.site.Probe().ID())
	if snap.damage != nil || snap.site.LacksAManifest() || s.knowsOfDamage(snap) {
		http.Error(w, "a bundle is damaged; see `spraycan status` and the server's log", http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = w.Write([]byte("ok\n"))
}
