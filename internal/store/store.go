// Package store is a directory of blobs named by their SHA-256. The build cache is one, and so is
// the content of a site. Any number of processes may use a store at once.
//
// Only [Store.Absorb] waits for the disk. A cache is checked whenever it is read, so what a power
// cut takes from it is fetched again. What must last is written to a store of its own, and absorbed.
package store

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/manifests"
)

const (
	partialDir = "partial"
	// scratchPrefix starts the name of whatever is still being written. See [Store.Sweep].
	scratchPrefix = ".incoming-"
	// parallelSyncs lets the file system commit many small files together.
	parallelSyncs = 16
	// stretchSize is how much a Stage copies before it looks for a free core again.
	stretchSize = 4 << 20
)

// Store is a handle on the directory, which the first write creates.
type Store struct {
	dir   string
	inUse *os.File // see Sweep
	// stages counts the calls of Stage that are running.
	stages atomic.Int32
}

// New returns the store in dir.
func New(dir string) *Store { return &Store{dir: dir} }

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

// Find is Stat for a caller that does not know the size. It reads the blob, as the size of a
// damaged one must not pass for the truth.
func (s *Store) Find(digest string) (manifests.Blob, bool) {
	blob, ok := s.Stat(digest)
	return blob, ok && s.Read(blob, func(io.Reader) error { return nil }) == nil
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
	err = Copy(io.Discard, content)
	if errors.Is(err, ErrDamaged) {
		return &DamageError{Path: f.Name(), Cause: err}
	}
	if err != nil {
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

type buffer [256 << 10]byte

var buffers = sync.Pool{New: func() any { return new(buffer) }}

// Copy is io.Copy with a large buffer, which is used again.
func Copy(w io.Writer, r io.Reader) error {
	b := buffers.Get().(*buffer)
	defer buffers.Put(b)
	// The wrappers hide ReadFrom and WriteTo, which would not use the buffer.
	_, err := io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{r}, b[:])
	return err
}

// Put adds the content of r. If reading fails, as it does from Verify, nothing is added.
func (s *Store) Put(r io.Reader) (manifests.Blob, error) {
	return s.Write(func(w io.Writer) error { return Copy(w, r) })
}

// PutBytes adds data.
func (s *Store) PutBytes(data []byte) (manifests.Blob, error) {
	return s.Write(func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Write adds what fill writes, replacing a copy that the store already has.
func (s *Store) Write(fill func(io.Writer) error) (blob manifests.Blob, err error) {
	err = s.place(s.blobDir(), func(w *os.File) (string, error) {
		sum := NewDigester()
		if err := fill(io.MultiWriter(w, sum)); err != nil {
			return "", err
		}
		blob = sum.Blob()
		return s.Path(blob.Digest), nil
	})
	return blob, err
}

// place makes a file appear whole, at the path in dir that fill returns.
func (s *Store) place(dir string, fill func(*os.File) (string, error)) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	temp, err := os.CreateTemp(s.dir, scratchPrefix)
	if err != nil {
		return err
	}
	path, err := fill(temp)
	err = errors.Join(err, temp.Chmod(0o644), temp.Close())
	if err == nil {
		err = os.Rename(temp.Name(), path)
	}
	if err != nil {
		os.Remove(temp.Name())
	}
	return err
}

// Scratch returns an empty file on the store's disk. It has no name, so it goes when it is closed.
func (s *Store) Scratch() (*os.File, error) {
	if err := os.MkdirAll(s.dir, 0o755); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(s.dir, scratchPrefix)
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// Stage adds a blob to a store that is to be absorbed, and sends it to the disk as it comes. It
// hashes nothing: verified must end cleanly only if it held blob, as a reader from Verify does.
func (s *Store) Stage(blob manifests.Blob, verified io.Reader) error {
	s.stages.Add(1)
	defer s.stages.Add(-1)
	return s.place(s.blobDir(), func(file *os.File) (string, error) {
		defer fileio.StartFlush(file)
		return s.Path(blob.Digest), s.copyStaged(fileio.Flushing(file), verified)
	})
}

// copyStaged overlaps reading and writing once a core is free for that. Until then it would only take
// the bytes out of the processor's cache.
func (s *Store) copyStaged(w io.Writer, r io.Reader) error {
	for int(s.stages.Load()) >= runtime.GOMAXPROCS(0) {
		stretch := &io.LimitedReader{R: r, N: stretchSize}
		if err := Copy(w, stretch); err != nil || stretch.N > 0 {
			return err
		}
	}
	return fileio.CopyOverlapped(w, r)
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
	var syncs errgroup.Group
	syncs.SetLimit(parallelSyncs)
	for _, entry := range entries {
		syncs.Go(func() error { return other.sync(entry.Name()) })
	}
	if err := syncs.Wait(); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := os.Rename(other.Path(entry.Name()), s.Path(entry.Name())); err != nil {
			return err
		}
	}
	return fileio.SyncDir(s.blobDir())
}

func (s *Store) sync(digest string) error {
	f, err := s.Open(digest)
	if err != nil {
		return err
	}
	defer f.Close()
	return f.Sync()
}

// Remove deletes a blob, if the store has it.
func (s *Store) Remove(digest string) error { return os.RemoveAll(s.Path(digest)) }
