// Package local has what the readers of files on the builder's disk share.
package local

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/klauspost/compress/gzip"

	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/versions"
	"github.com/spraycan/spraycan/manifests"
)

// ReadOnly are the flags that open a file without waiting for a pipe.
const ReadOnly = os.O_RDONLY | syscall.O_NONBLOCK

// Content returns all of an open file, which has to be a regular one.
func Content(file *os.File) (*io.SectionReader, error) {
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errors.New("it is a directory, where a file is expected")
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	}
	return io.NewSectionReader(file, 0, info.Size()), nil
}

// Read passes use the content of the file at path.
func Read(path string, use func(*io.SectionReader) error) error {
	file, err := os.OpenFile(path, ReadOnly, 0)
	if err != nil {
		return WithoutPath(err)
	}
	defer file.Close()
	content, err := Content(file)
	if err != nil {
		return err
	}
	return use(content)
}

// WithoutPath returns the cause of a failure to open a file, for a caller that names the file itself.
func WithoutPath(err error) error {
	if failure, ok := errors.AsType[*os.PathError](err); ok {
		return failure.Err
	}
	return err
}

// FromStart returns a reader of all of content, however far that has been read.
func FromStart(content *io.SectionReader) *io.SectionReader {
	return io.NewSectionReader(content, 0, content.Size())
}

// Describe returns the digest and size of content.
func Describe(content *io.SectionReader) (manifests.Blob, error) {
	sum := store.NewDigester()
	err := store.Copy(sum, FromStart(content))
	return sum.Blob(), err
}

// Gzip compresses what fill writes. Locks pin the result, so it has to stay the same for ever: it comes from
// a library whose version go.mod fixes, and not from Go's own, and a test holds its digest.
func Gzip(w io.Writer, fill func(io.Writer) error) error {
	const level = 6
	packed, _ := gzip.NewWriterLevel(w, level) // The level is valid.
	if err := fill(packed); err != nil {
		return err
	}
	return packed.Close()
}

// SearchOnce returns the secrets that search finds in the content with this ID. The cache remembers their
// paths and kinds, as unpacking an image or a package takes long.
func SearchOnce(cache *store.Store, id string, search func(secret.Installed) error) (secret.Installed, error) {
	key := fmt.Sprint("searched by ", versions.Spraycan, " ", id)
	found := secret.Installed{}
	if note, known := cache.Recall(key); known {
		data, err := cache.ReadAll(note)
		if err != nil {
			return nil, err
		}
		return found, json.Unmarshal(data, &found)
	}
	if err := search(found); err != nil {
		return nil, err
	}
	data, _ := json.Marshal(found) // Strings always encode.
	note, err := cache.PutBytes(data)
	if err != nil {
		return nil, err
	}
	return found, cache.Remember(key, note)
}
