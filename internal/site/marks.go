package site

import (
	"os"
	"strings"

	"github.com/spraycan/spraycan/internal/fileio"
)

// markPrefix and a blob's hash name an empty file, which says that the blob was found damaged. It lies
// among the misses, where the service may write. With a file for each blob, writers need no lock.
const markPrefix = "damaged-"

func (s *Site) markPath(digest string) string {
	return s.path(missesDir, markPrefix+strings.TrimPrefix(digest, "sha256:"))
}

// IsMarked reports whether a scrub has found the blob damaged, and no install has repaired it since.
func (s *Site) IsMarked(digest string) bool {
	_, err := os.Lstat(s.markPath(digest))
	return err == nil
}

// Marked returns the digests of the marked blobs, of which some may have been pruned.
func (s *Site) Marked() (digests []string) {
	entries, _ := os.ReadDir(s.path(missesDir)) // no directory is no mark
	for _, entry := range entries {
		if hash, ok := strings.CutPrefix(entry.Name(), markPrefix); ok {
			digests = append(digests, "sha256:"+hash)
		}
	}
	return digests
}

func (s *Site) mark(digest string) error {
	if s.IsMarked(digest) {
		return nil
	}
	return fileio.WriteFileAtomic(s.markPath(digest), nil, 0o644)
}

func (s *Site) unmark(digest string) error {
	if !s.IsMarked(digest) { // A read-only disk refuses even to remove what is not there.
		return nil
	}
	if err := os.RemoveAll(s.markPath(digest)); err != nil {
		return err
	}
	return fileio.SyncDir(s.path(missesDir))
}
