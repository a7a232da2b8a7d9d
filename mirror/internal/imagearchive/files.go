package imagearchive

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/mirror/internal/filetype"
	"github.com/spraycan/spraycan/mirror/internal/local"
)

const (
	maxEntries      = 100_000
	maxLinks        = 8
	maxDocumentSize = 16 << 20
	tarBlock        = 512
	blobsDir        = "blobs/sha256"
)

// files passes use the content of a file of an archive. For one that is not there, it returns fs.ErrNotExist.
type files func(name string, use func(*io.SectionReader) error) error

func (f files) has(name string) bool {
	return !errors.Is(f(name, func(*io.SectionReader) error { return nil }), fs.ErrNotExist)
}

// document returns a manifest, an index or a config.
func (f files) document(name string) (data []byte, err error) {
	err = f(name, func(content *io.SectionReader) error {
		data, err = text.ReadAll(content, maxDocumentSize)
		if err != nil {
			return fmt.Errorf("its %s: %w", text.Printable(name), err)
		}
		return nil
	})
	return data, err
}

// absentError is the fs.ErrNotExist of a file that an archive refers to.
type absentError string

func (name absentError) Error() string {
	return fmt.Sprintf("it lacks its file %s; save the image again", text.Printable(string(name)))
}

func (absentError) Unwrap() error { return fs.ErrNotExist }

func leadsOutside(name string) error {
	return fmt.Errorf("its path %q leads outside the archive, which no image tool writes; do not trust it", name)
}

func cutOrDamaged(cause error) error {
	return fmt.Errorf("it is cut or damaged (%w); copy or save it again", cause)
}

// openFiles opens a directory or a tar, and lists the files of an OCI layout's blobs there.
// It unpacks a compressed tar to a file in scratch that has no name, and so goes away with the process.
func openFiles(ctx context.Context, location, scratch string) (f files, blobs []string, err error) {
	if info, err := os.Stat(location); err == nil && info.IsDir() {
		blobs, _ = fs.Glob(os.DirFS(location), blobsDir+"/*") // The pattern is well-formed.
		return dirFiles(location), blobs, nil
	}
	file, err := os.OpenFile(location, local.ReadOnly, 0)
	if err != nil {
		return nil, nil, local.WithoutPath(err)
	}
	content, err := local.Content(file)
	if err == nil {
		err = filetype.CheckNoPointer(content)
	}
	if err == nil && filetype.IsCompressed(content) {
		defer file.Close()
		content, err = unpack(ctx, content, scratch)
	}
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	entries, err := listTar(content)
	isOther := func(name string) bool { return path.Dir(name) != blobsDir }
	return tarFiles(content, entries), slices.DeleteFunc(slices.Sorted(maps.Keys(entries)), isOther), err
}

func unpack(ctx context.Context, packed *io.SectionReader, scratch string) (*io.SectionReader, error) {
	if err := os.MkdirAll(scratch, 0o755); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(scratch, ".incoming-")
	if err != nil {
		return nil, err
	}
	os.Remove(file.Name())
	err = filetype.Unpack(ctx, packed, func(plain io.Reader) error { return store.Copy(file, plain) })
	if err == nil {
		return local.Content(file)
	}
	file.Close()
	if _, isOfDisk := errors.AsType[*os.PathError](err); isOfDisk || ctx.Err() != nil {
		return nil, err
	}
	return nil, cutOrDamaged(err)
}

func dirFiles(dir string) files {
	return func(name string, use func(*io.SectionReader) error) error {
		if !filepath.IsLocal(name) {
			return leadsOutside(name)
		}
		root, err := os.OpenRoot(dir)
		if err != nil {
			return err
		}
		defer root.Close()
		file, err := root.OpenFile(name, local.ReadOnly, 0)
		if errors.Is(err, fs.ErrNotExist) {
			return absentError(name)
		}
		if err != nil {
			return fmt.Errorf("%w; if a link leads outside the directory, copy that with `cp -RL`", err)
		}
		defer file.Close()
		content, err := local.Content(file)
		if err != nil {
			return fmt.Errorf("its %s: %w", name, err)
		}
		return use(content)
	}
}

// tarEntry is where a file lies in a tar, or the name that it links to.
type tarEntry struct {
	offset, size int64
	target       string
}

func tarFiles(content *io.SectionReader, entries map[string]tarEntry) files {
	return func(name string, use func(*io.SectionReader) error) error {
		if !filepath.IsLocal(name) {
			return leadsOutside(name)
		}
		entry, found := entries[path.Clean(name)]
		for range maxLinks {
			if entry.target != "" {
				entry, found = entries[entry.target]
			}
		}
		if !found || entry.target != "" {
			return absentError(name)
		}
		return use(io.NewSectionReader(content, entry.offset, entry.size))
	}
}

// listTar reads only the headers of a tar.
func listTar(content *io.SectionReader) (map[string]tarEntry, error) {
	entries := map[string]tarEntry{}
	headers := tar.NewReader(content)
	var end int64
	for count := range maxEntries {
		header, err := headers.Next()
		switch {
		case count == 0 && err != nil:
			return nil, fmt.Errorf("it is not a tar; %s", howToSave)
		case errors.Is(err, io.EOF) && end+tarBlock > content.Size(): // It lacks the end marker.
			return nil, cutOrDamaged(io.ErrUnexpectedEOF)
		case errors.Is(err, io.EOF):
			return entries, nil
		case err != nil:
			return nil, cutOrDamaged(err)
		case !filepath.IsLocal(header.Name):
			return nil, leadsOutside(header.Name)
		}
		offset, _ := content.Seek(0, io.SeekCurrent)
		end = offset + header.Size
		name := path.Clean(header.Name)
		switch header.Typeflag {
		case tar.TypeReg:
			entries[name] = tarEntry{offset: offset, size: header.Size}
		case tar.TypeLink:
			entries[name] = tarEntry{target: path.Clean(header.Linkname)}
		case tar.TypeSymlink:
			entries[name] = tarEntry{target: path.Join(path.Dir(name), header.Linkname)}
		}
		target := entries[name].target
		if target != "" && (!filepath.IsLocal(target) || path.IsAbs(header.Linkname)) {
			return nil, fmt.Errorf("its link %q leads outside the archive, to %q; %s", name, header.Linkname, howToSave)
		}
	}
	return nil, fmt.Errorf("it is past the limit of %d files; %s", maxEntries, howToSave)
}
