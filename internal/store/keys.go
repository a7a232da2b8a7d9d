package store

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spraycan/spraycan/manifests"
)

const (
	keyDir = "keys"
	// noteFormat has a digest, a size and a version.
	noteFormat = "%s %d %q\n"
)

// Remember records a blob under a key, such as another algorithm's checksum of it.
func (s *Store) Remember(key string, blob manifests.Blob) error {
	return s.RememberVersion(key, blob, "")
}

// Recall returns the blob that is recorded under key, if the store still has it.
func (s *Store) Recall(key string) (manifests.Blob, bool) {
	blob, _ := s.RecallVersion(key)
	return blob, blob.Digest != ""
}

// RememberVersion is Remember with upstream's name for this content, such as an ETag.
func (s *Store) RememberVersion(key string, blob manifests.Blob, version string) error {
	path := s.keyedPath(keyDir, key)
	return s.place(filepath.Dir(path), func(file *os.File) (string, error) {
		_, err := file.Write(formatNote(blob, version))
		return path, err
	})
}

// RecallVersion returns what RememberVersion recorded, or nothing if the store no longer has it.
func (s *Store) RecallVersion(key string) (blob manifests.Blob, version string) {
	line, _ := os.ReadFile(s.keyedPath(keyDir, key)) // A missing note does not parse.
	blob, version, err := parseNote(line)
	if err != nil || !s.Has(blob) {
		return manifests.Blob{}, ""
	}
	return blob, version
}

func (s *Store) keyedPath(dir, key string) string {
	sum := sha256.Sum256([]byte(key))
	return filepath.Join(s.dir, dir, fmt.Sprintf("%x", sum))
}

func formatNote(blob manifests.Blob, version string) []byte {
	return fmt.Appendf(nil, noteFormat, blob.Digest, blob.Size, version)
}

func parseNote(line []byte) (blob manifests.Blob, version string, err error) {
	_, err = fmt.Sscanf(string(line), noteFormat, &blob.Digest, &blob.Size, &version)
	return blob, version, err
}
