package bundle

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
)

// maxParts keeps numbers to three digits, so that a shell lists the parts in order.
const maxParts = 999

// PartName returns the path of a part of the bundle at path, counted from 0: "prod.tar.001".
func PartName(path string, i int) string { return fmt.Sprintf("%s.%03d", path, i+1) }

// headSize is what a bundle.json of this size takes together with its signature.
func headSize(manifestSize int64) int64 {
	return manifestSize + int64(len(padding(manifestSize))) + 3*blockSize
}

// split lists the parts of a tarball that is cut every partSize bytes. The head cannot hold its
// own digest, so the parts are those of what writeBody puts after it.
func (f *manifestFile) split(partSize, bodySize int64, writeBody func(io.Writer) error) error {
	head, err := f.planParts(partSize, bodySize)
	if err != nil {
		return err
	}
	sums := []*store.Digester{store.NewDigester()}
	err = writeBody(&cutter{size: partSize, left: partSize - head, part: sums[0], next: func() (io.Writer, error) {
		sums = append(sums, store.NewDigester())
		return sums[len(sums)-1], nil
	}})
	if err != nil {
		return err
	}
	for i, sum := range sums {
		f.Parts[i] = sum.Blob()
	}
	size, _, err := f.measure()
	f.blankLines = int(head - headSize(size))
	return err
}

// planParts finds a size for the head that is enough for the list of parts which follows from it.
func (f *manifestFile) planParts(partSize, bodySize int64) (head int64, err error) {
	for {
		if head >= partSize || (head+bodySize-1)/partSize >= maxParts {
			return 0, fault.Usage.Errorf("parts of %s are too small for a bundle of %s: "+
				"there can be %d, and the first must hold all of %s",
				text.Size(partSize), text.Size(head+bodySize), maxParts, manifestName)
		}
		f.Parts = nil
		room := partSize - head
		for left := bodySize; left > 0; {
			// The digest only has to have the right length.
			f.Parts = append(f.Parts, manifests.Blob{Digest: store.Describe(nil).Digest, Size: min(left, room)})
			left -= room
			room = partSize
		}
		size, _, err := f.measure()
		if err != nil || headSize(size) <= head {
			return head, err
		}
		head = headSize(size)
	}
}

// cutter writes left bytes to part, and then size bytes to each that next gives.
type cutter struct {
	size, left int64
	part       io.Writer
	next       func() (io.Writer, error)
}

func (c *cutter) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		if c.left == 0 {
			c.left = c.size
			c.part, err = c.next()
			continue
		}
		var n int
		length := int(min(c.left, int64(len(p)-written)))
		n, err = c.part.Write(p[written : written+length])
		written += n
		c.left -= int64(n)
	}
	return written, err
}

// WriteParts replaces the parts of the bundle at path with what fill writes, cut every size bytes,
// and returns their paths. The earlier parts stay until all the new ones are on the disk.
func WriteParts(path string, size int64, fill func(io.Writer) error) (paths []string, err error) {
	dir := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".parts")
	release, err := claimDir(dir)
	if err != nil {
		return nil, err
	}
	defer release()
	pending := filepath.Join(dir, "new")
	var file *os.File
	finish := func() error {
		if file == nil {
			return nil
		}
		return errors.Join(file.Sync(), file.Close())
	}
	defer func() { file.Close() }()
	err = fill(&cutter{size: size, next: func() (io.Writer, error) {
		err := finish()
		if err == nil {
			file, err = os.Create(PartName(pending, len(paths)))
			paths = append(paths, PartName(path, len(paths)))
		}
		return fileio.Uncached(file), err
	}})
	if err == nil {
		err = finish()
	}
	if err != nil {
		return nil, err
	}
	return paths, swapParts(path, pending, filepath.Join(dir, "old"), len(paths))
}

// swapParts takes the first part away first and brings it last, so that no mix looks like a bundle.
func swapParts(path, pending, discarded string, count int) error {
	for i := range maxParts {
		if err := os.Rename(PartName(path, i), PartName(discarded, i)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	for i := count - 1; i >= 0; i-- {
		if err := os.Rename(PartName(pending, i), PartName(path, i)); err != nil {
			return err
		}
	}
	return fileio.SyncDir(filepath.Dir(path))
}

// claimDir takes over a directory that a killed build has left, and not one that is in use.
func claimDir(path string) (release func(), err error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := fileio.TryLock(dir, fileio.Exclusive); errors.Is(err, fileio.ErrLocked) {
		dir.Close()
		return nil, fmt.Errorf("another build is writing these parts, in %s; wait for it, or name another output", path)
	}
	leftovers, _ := dir.Readdirnames(0) // one that stays is written over
	for _, name := range leftovers {
		_ = os.Remove(filepath.Join(path, name))
	}
	return func() {
		_ = os.RemoveAll(path) // the next build tries again
		dir.Close()
	}, nil
}
