package server

import (
	"context"
	"io/fs"
	"net/http"
	"os"
	"time"

	"github.com/spraycan/spraycan/manifests"
)

// The first scrub leaves the disk to the deployment that follows an install.
const firstScrub, scrubInterval = 6 * time.Hour, 7 * 24 * time.Hour

// spoiled has the files that a scrub found damaged, by digest. A repair puts another file in the place of one.
type spoiled map[string]fs.FileInfo

func (s *Server) scrubRegularly(ctx context.Context) {
	for wait := firstScrub; ; wait = scrubInterval {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
			s.scrub(ctx)
		}
	}
}

func (s *Server) scrub(ctx context.Context) {
	now, found := s.current(), spoiled{}
	damaged, err := now.site.Scrub(ctx, now.bundles)
	if ctx.Err() != nil || s.current() != now { // An install may have repaired what was found.
		return
	}
	if err != nil {
		s.log.Warnf("%v", err)
	}
	for _, blob := range damaged {
		found[blob.Digest], _ = os.Stat(now.site.Store().Path(blob.Digest)) // One that is gone has no info.
	}
	s.spoiled.Store(&found)
}

func (s *Server) isSpoiled(now *snapshot, digest string) bool {
	was, listed := (*s.spoiled.Load())[digest]
	if _, needed := now.sizes[digest]; !listed || !needed {
		return false
	}
	is, err := os.Stat(now.site.Store().Path(digest))
	return err != nil || was != nil && os.SameFile(was, is) && was.ModTime().Equal(is.ModTime())
}

func (s *Server) hasSpoiled(now *snapshot) bool {
	for digest := range *s.spoiled.Load() {
		if s.isSpoiled(now, digest) {
			return true
		}
	}
	return false
}

// isWhole checks a blob's size, and the last scrub's word on its content.
func (s *Server) isWhole(now *snapshot, blob manifests.Blob) bool {
	return now.site.Store().Has(blob) && !s.isSpoiled(now, blob.Digest)
}

func (s *Server) reportDamage(w http.ResponseWriter, r *http.Request, digest string) {
	s.log.Warnf("%+q: blob %s is damaged or unreadable; install its bundle again to repair it", r.URL.Path, digest)
	http.Error(w, "the site's copy is damaged; install its bundle again", http.StatusInternalServerError)
}
