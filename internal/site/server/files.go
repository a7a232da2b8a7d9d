package server

import (
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/site/misses"
	"github.com/spraycan/spraycan/manifests"
)

const binaryType = "application/octet-stream"

// serveFile sends an upstream file: the preferred bundle's, else that of the bundle installed last.
func (s *Server) serveFile(
	w http.ResponseWriter, r *http.Request, snap *snapshot, preferred *site.Bundle, name string,
) {
	key := name
	if r.URL.RawQuery != "" {
		key += "?" + r.URL.RawQuery
	}
	blob, ok := snap.bundles.File(key)
	if preferred != nil {
		if own, has := preferred.Files[key]; has {
			blob = own
			ok = true
		}
	}
	if !ok {
		s.notFound(w, r, fileMiss(name, r.URL.RawQuery))
		return
	}
	// Upstream's files are downloads, and never pages of this origin.
	s.serveBlob(w, r, snap, blob, binaryType)
}

// serveBundle sends what a bundle has at name, below its own path.
func (s *Server) serveBundle(w http.ResponseWriter, r *http.Request, snap *snapshot, id, name string) {
	b := snap.bundles.Get(id)
	if b == nil {
		s.notFound(w, r, pathMiss(layout.BundlePath(id)))
		return
	}
	if file, ok := strings.CutPrefix(name, layout.FilesDir+"/"); ok {
		s.serveFile(w, r, snap, b, file)
		return
	}
	blob, isFile := b.Paths[name]
	index, isDir := b.Paths[name+"/"+layout.DirectoryPage]
	switch {
	case isFile:
		s.serveBlob(w, r, snap, blob, contentType(name))
	case isDir && strings.HasSuffix(r.URL.Path, "/"):
		s.serveBlob(w, r, snap, index, contentType(layout.DirectoryPage))
	case isDir:
		// The page's links are relative, so the client has to know that this is a directory.
		withSlash := url.URL{Path: layout.BundlePath(id, name) + "/", RawQuery: r.URL.RawQuery}
		http.Redirect(w, r, withSlash.String(), http.StatusMovedPermanently)
	default:
		s.notFound(w, r, repositoryMiss(b, name))
	}
}

func (s *Server) serveBlob(
	w http.ResponseWriter, r *http.Request, snap *snapshot, blob manifests.Blob, mediaType string,
) {
	file, err := snap.site.Store().Open(blob.Digest)
	if err == nil {
		defer file.Close()
	}
	if err != nil || !s.isWhole(snap, blob) {
		s.reportDamage(w, r, blob.Digest)
		return
	}
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("ETag", `"`+blob.Digest+`"`)
	// No date is sent: a path can change to a blob that is older, and clocks in a gap differ.
	http.ServeContent(w, r, "", time.Time{}, file)
}

func (s *Server) notFound(w http.ResponseWriter, r *http.Request, miss misses.Miss) {
	if miss.Ref != "" {
		s.record(r, miss)
	}
	http.Error(w, "no installed bundle has this; see `spraycan status` on the site", http.StatusNotFound)
}

// contentType does not ask the host's mime.types, so that every site answers alike.
func contentType(name string) string {
	switch path.Ext(name) {
	case ".html":
		return "text/html; charset=utf-8"
	case ".json":
		return "application/json"
	case ".xml":
		return "application/xml"
	case ".yaml", ".yml":
		return "application/yaml"
	case ".gz", ".tgz":
		return "application/gzip"
	case ".asc", ".txt", ".repo":
		return "text/plain; charset=utf-8"
	}
	return binaryType
}
