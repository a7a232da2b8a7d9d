package fileio

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/spraycan/spraycan/internal/text"
)

const gzipMagic = "\x1f\x8b"

// The limits of one tree, packed or unpacked.
const (
	maxBytes   = 4 << 30
	maxEntries = 500_000
)

// treeSize counts a tree against those limits.
type treeSize struct{ bytes, entries int64 }

func (t *treeSize) add(size int64) error {
	t.bytes += size
	t.entries++
	if size > maxBytes || t.bytes > maxBytes || t.entries > maxEntries {
		return fmt.Errorf("past the limit of %s or %d files", text.Size(maxBytes), maxEntries)
	}
	return nil
}

// NewTarReader returns a reader that ends cleanly only at the archive's end marker. The standard one
// takes an archive that is cut between two files for a whole one.
func NewTarReader(r io.Reader) *tar.Reader { return tar.NewReader(noEOF{r}) }

// noEOF reports the end of its input as an error.
type noEOF struct{ io.Reader }

func (e noEOF) Read(p []byte) (int, error) {
	n, err := e.Reader.Read(p)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// ExtractTar unpacks a tar or tar.gz into dir, and can write nowhere else. It reads r to its end, so
// that a reader which checks a digest can fail.
func ExtractTar(r io.Reader, dir string) error {
	buffered := bufio.NewReader(r)
	r = buffered
	start, _ := buffered.Peek(len(gzipMagic))
	if string(start) == gzipMagic {
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return err
		}
		r = unzipped
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()

	var size treeSize
	entries := NewTarReader(r)
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, io.LimitReader(r, maxBytes))
			return err
		}
		if err != nil {
			return fmt.Errorf("not a whole tar or tar.gz: %w", err)
		}
		if err := size.add(header.Size); err != nil {
			return err
		}
		if err := extractEntry(root, header, entries); err != nil {
			return fmt.Errorf("unpacking %q: %w", header.Name, err)
		}
	}
}

func extractEntry(root *os.Root, header *tar.Header, content io.Reader) error {
	if header.Typeflag == tar.TypeXGlobalHeader {
		return nil
	}
	name := path.Clean(header.Name)
	if header.Typeflag == tar.TypeDir {
		return root.MkdirAll(name, 0o755)
	}
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, name)
	case tar.TypeLink:
		return root.Link(header.Linkname, name)
	case tar.TypeReg:
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, plainMode(header.FileInfo().Mode()))
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close())
	}
	return errors.New("it is not a file, a directory or a link")
}

// plainMode keeps of a file's mode only what git does.
func plainMode(mode fs.FileMode) fs.FileMode {
	if mode&0o100 != 0 {
		return 0o755
	}
	return 0o644
}

// ExtractTarOnce unpacks a tarball as dir unless that exists. Dir appears whole or not at all, also
// with several callers at once. The read function hands the tarball to its argument.
func ExtractTarOnce(dir string, read func(use func(io.Reader) error) error) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	temp, err := os.MkdirTemp(filepath.Dir(dir), ".incoming-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	staged := filepath.Join(temp, "tree")
	if err := read(func(r io.Reader) error { return ExtractTar(r, staged) }); err != nil {
		return err
	}
	if err := os.Rename(staged, dir); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
