package server

import (
	"context"
	"io/fs"
	"net/http"
	"os"
	"time"

	"github.com/spraycan/spraycan/manifests"
)

const (
	// firstScrub leaves the disk to the deployment that follows an install.
	firstScrub    = 6 * time.Hour
	scrubInterval = 7 * 24 * time.Hour
)

// damagedFiles has those that a scrub could not mark, as on a read-only disk, by digest.
// A repair puts another file in the place of one.
type damagedFiles map[string]fs.FileInfo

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
	snap := s.current()
	unmarked := damagedFiles{}
	found := snap.site.Scrub(ctx, snap.bundles)
	if ctx.Err() != nil {
		return
	}
	if found.Report != nil {
		s.log.Warnf("%v", found.Report)
	}
	if found.Unmarked != nil {
		s.log.Warnf("a restart will forget what the scrub found: %v", found.Unmarked)
		if s.current() != snap { // An install may have repaired it.
			return
		}
		for blob, damaged := range found.Damaged {
			if damaged {
				info, _ := os.Stat(snap.site.Store().Path(blob.Digest)) // A file that is gone has none.
				unmarked[blob.Digest] = info
			}
		}
	}
	s.damagedFiles.Store(&unmarked)
}

// isDamaged reports whether a blob's file is still the one that a scrub found damaged and could not mark.
func (s *Server) isDamaged(snap *snapshot, digest string) bool {
	found, listed := (*s.damagedFiles.Load())[digest]
	_, needed := snap.sizes[digest]
	if !listed || !needed {
		return false
	}
	present, err := os.Stat(snap.site.Store().Path(digest))
	if err != nil {
		return true
	}
	return found != nil && os.SameFile(found, present) && found.ModTime().Equal(present.ModTime())
}

func (s *Server) knowsOfDamage(snap *snapshot) bool {
	for _, digest := range snap.site.Marked() {
		if _, needed := snap.sizes[digest]; needed {
			return true
		}
	}
	for digest := range *s.damagedFiles.Load() {
		if s.isDamaged(snap, digest) {
			return true
		}
	}
	return false
}

// isWhole checks a blob's size, and that no scrub has found it damaged.
func (s *Server) isWhole(snap *snapshot, blob manifests.Blob) bool {
	return snap.site.Store().Has(blob) && !snap.site.IsMarked(blob.Digest) && !s.isDamaged(snap, blob.Digest)
}

func (s *Server) logDamage(r *http.Request, digest string) {
	s.damageLog.warnf("%+.500q: blob %s is damaged or unreadable; install its bundle again to repair it",
		r.URL.Path, digest)
}

func (s *Server) reportDamage(w http.ResponseWriter, r *http.Request, digest string) {
	s.logDamage(r, digest)
	http.Error(w, "the site's copy is damaged; install its bundle again", http.StatusInternalServerError)
}
