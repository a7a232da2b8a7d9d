// Package store is a directory of blobs named by their SHA-256. The build cache is one, and so is
// the content of a site. Any number of processes may use a store at once.
package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spraycan/spraycan/internal/atomicfile"
	"github.com/spraycan/spraycan/manifests"
)

// Store is a handle on the directory, which the first write creates.
type Store struct{ dir string }

// New returns the store in dir.
func New(dir string) *Store { return &Store{dir} }

// Dir is the directory given to New.
func (s *Store) Dir() string { return s.dir }

func (s *Store) blobDir() string { return filepath.Join(s.dir, "blobs", "sha256") }

// Path returns where the blob with this digest is, or would be.
func (s *Store) Path(digest string) string {
	return filepath.Join(s.blobDir(), filepath.Base(strings.TrimPrefix(digest, "sha256:")))
}

// Stat returns the blob with this digest, if the store has it. It does not read the content.
func (s *Store) Stat(digest string) (manifests.Blob, bool) {
	info, err := os.Stat(s.Path(digest))
	if err != nil || !info.Mode().IsRegular() {
		return manifests.Blob{}, false
	}
	return manifests.Blob{Digest: digest, Size: info.Size()}, true
}

// Has reports whether the store has a blob of this digest and size.
func (s *Store) Has(blob manifests.Blob) bool {
	found, ok := s.Stat(blob.Digest)
	return ok && found == blob
}

// Open returns a blob's file, unchecked. Wrap it in Verify where the bytes are trusted further.
func (s *Store) Open(digest string) (*os.File, error) { return os.Open(s.Path(digest)) }

// Read passes a blob's content to use, and then checks all of it. A damaged blob is an ErrDamaged.
func (s *Store) Read(blob manifests.Blob, use func(io.Reader) error) error {
	f, err := s.Open(blob.Digest)
	if err != nil {
		return err
	}
	defer f.Close()
	content := Verify(f, blob)
	useErr := use(content)
	// Damage explains whatever use made of the bytes, so it is reported first.
	if _, err := io.Copy(io.Discard, content); errors.Is(err, ErrDamaged) {
		return &DamageError{Path: f.Name(), Cause: err}
	} else if err != nil {
		return err
	}
	return useErr
}

// ReadAll returns the checked content of a small blob.
func (s *Store) ReadAll(blob manifests.Blob) (data []byte, err error) {
	err = s.Read(blob, func(r io.Reader) error {
		data, err = io.ReadAll(r)
		return err
	})
	return data, err
}

// Put adds the content of r. If reading fails, as it does from Verify, nothing is added.
func (s *Store) Put(r io.Reader) (manifests.Blob, error) {
	return s.Write(func(w io.Writer) error {
		_, err := io.CopyBuffer(w, struct{ io.Reader }{r}, make([]byte, 256<<10))
		return err
	})
}

// PutBytes adds data.
func (s *Store) PutBytes(data []byte) (manifests.Blob, error) { return s.Put(bytes.NewReader(data)) }

// Write adds what fill writes, replacing a copy that the store already has.
func (s *Store) Write(fill func(io.Writer) error) (manifests.Blob, error) {
	if err := os.MkdirAll(s.blobDir(), 0o755); err != nil {
		return manifests.Blob{}, err
	}
	temp, err := os.CreateTemp(s.dir, ".incoming-")
	if err != nil {
		return manifests.Blob{}, err
	}
	defer os.Remove(temp.Name())
	defer temp.Close()

	sum := NewDigester()
	if err := fill(io.MultiWriter(temp, sum)); err != nil {
		return manifests.Blob{}, err
	}
	if err := errors.Join(temp.Chmod(0o644), temp.Sync(), temp.Close()); err != nil {
		return manifests.Blob{}, err
	}
	blob := sum.Blob()
	return blob, os.Rename(temp.Name(), s.Path(blob.Digest))
}

// Absorb moves every blob of other, a store on the same file system, into s, durably.
func (s *Store) Absorb(other *Store) error {
	entries, err := os.ReadDir(other.blobDir())
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(s.blobDir(), 0o755); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := os.Rename(other.Path(entry.Name()), s.Path(entry.Name())); err != nil {
			return err
		}
	}
	return atomicfile.SyncDir(s.blobDir())
}

// Remember files a blob under a key, such as another algorithm's checksum of it.
func (s *Store) Remember(key string, blob manifests.Blob) error {
	if err := os.MkdirAll(filepath.Dir(s.keyPath(key)), 0o755); err != nil {
		return err
	}
	return atomicfile.WriteFile(s.keyPath(key), []byte(blob.Digest), 0o644)
}

// Recall returns the blob filed under key, if the store still has it.
func (s *Store) Recall(key string) (manifests.Blob, bool) {
	digest, err := os.ReadFile(s.keyPath(key))
	if err != nil {
		return manifests.Blob{}, false
	}
	return s.Stat(string(digest))
}

func (s *Store) keyPath(key string) string {
	sum := sha256.Sum256([]byte(key))
	return filepath.Join(s.dir, "keys", hex.EncodeToString(sum[:]))
}

// Remove deletes a blob, if the store has it.
func (s *Store) Remove(digest string) error { return os.RemoveAll(s.Path(digest)) }
