package workdir

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spraycan/spraycan/internal/fileio"
)

// unpack makes dir hold a tarball's files. It adds those that are missing, and replaces none.
func unpack(dir string, read func(use func(io.Reader) error) error) error {
	if _, err := os.Stat(dir); err != nil {
		return fileio.ExtractTarOnce(dir, read)
	}
	var missing []string
	err := read(func(r io.Reader) error {
		return eachFile(r, func(header *tar.Header, _ io.Reader) error {
			if _, err := os.Lstat(filepath.Join(dir, header.Name)); errors.Is(err, fs.ErrNotExist) {
				missing = append(missing, header.Name)
			}
			return nil
		})
	})
	if err != nil || len(missing) == 0 {
		return err
	}
	whole, err := os.MkdirTemp(filepath.Dir(dir), ".incoming-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(whole)
	// This refuses a name that leads out of the directory.
	if err := read(func(r io.Reader) error { return fileio.ExtractTar(r, whole) }); err != nil {
		return err
	}
	for _, name := range missing {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755); err != nil {
			return err
		}
		if err := os.Rename(filepath.Join(whole, name), filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// completeHelm puts back what a killed prune or a repair has taken from an unpacked helm.
func (k *Kit) completeHelm(dir string) error {
	names, _ := fs.Glob(os.DirFS(dir), "helm-*") // The pattern is valid.
	for _, name := range names {
		blob, known := blobOf(k.bundle, name)
		if !known {
			continue
		}
		read := func(use func(io.Reader) error) error { return k.blobs.Read(blob, use) }
		err := unpack(filepath.Join(dir, name), read)
		if err != nil {
			return err
		}
	}
	return nil
}

// eachFile visits the files and links of a tar or tar.gz, and reads r to its end.
func eachFile(r io.Reader, visit func(header *tar.Header, content io.Reader) error) error {
	buffered := bufio.NewReader(r)
	r = buffered
	if magic, _ := buffered.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return err
		}
		r = unzipped
	}
	entries := tar.NewReader(r)
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, buffered)
			return err
		}
		if err == nil && header.Typeflag != tar.TypeDir && header.Typeflag != tar.TypeXGlobalHeader {
			err = visit(header, entries)
		}
		if err != nil {
			return err
		}
	}
}
