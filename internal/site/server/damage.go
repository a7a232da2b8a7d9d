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

// spoiled has the damaged files that a scrub could not mark, as on a read-only disk, by digest.
// A repair puts another file in the place of one.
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
	now, unmarked := s.current(), spoiled{}
	found := now.site.Scrub(ctx, now.bundles)
	if ctx.Err() != nil {
		return
	}
	if found.Report != nil {
		s.log.Warnf("%v", found.Report)
	}
	if found.Unmarked != nil {
		s.log.Warnf("a restart will forget what the scrub found: %v", found.Unmarked)
		if s.current() != now { // An install may have repaired it.
			return
		}
		for blob, damaged := range found.Damaged {
			if damaged {
				unmarked[blob.Digest], _ = os.Stat(now.site.Store().Path(blob.Digest)) // One that is gone has no info.
			}
		}
	}
	s.spoiled.Store(&unmarked)
}

func (s *Server) isSpoiled(now *snapshot, digest string) bool {
	was, listed := (*s.spoiled.Load())[digest]
	if _, needed := now.sizes[digest]; !listed || !needed {
		return false
	}
	is, err := os.Stat(now.site.Store().Path(digest))
	return err != nil || was != nil && os.SameFile(was, is) && was.ModTime().Equal(is.ModTime())
}

func (s *Server) knowsOfDamage(now *snapshot) bool {
	for _, digest := range now.site.Marked() {
		if _, needed := now.sizes[digest]; needed {
			return true
		}
	}
	for digest := range *s.spoiled.Load() {
		if s.isSpoiled(now, digest) {
			return true
		}
	}
	return false
}

// isWhole checks a blob's size, and the last scrub's word on its content.
func (s *Server) isWhole(now *snapshot, blob manifests.Blob) bool {
	return now.site.Store().Has(blob) && !now.site.IsMarked(blob.Digest) && !s.isSpoiled(now, blob.Digest)
}

func (s *Server) logDamage(r *http.Request, digest string) {
	s.damageLog.warnf("%+.500q: blob %s is damaged or unreadable; install its bundle again to repair it",
		r.URL.Path, digest)
}

func (s *Server) reportDamage(w http.ResponseWriter, r *http.Request, digest string) {
	s.logDamage(r, digest)
	http.Error(w, "the site's copy is damaged; install its bundle again", http.StatusInternalServerError)
}
