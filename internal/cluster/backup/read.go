package backup

import (
	"archive/tar"
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/signing"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/manifests"
)

// reader reads a backup in one pass.
type reader struct {
	name    string
	index   Index
	plain   io.Reader
	archive *tar.Reader
	// seen has the type of each entry so far.
	seen map[string]byte
}

// open decrypts the start of a backup, and reads its index.
func open(ctx context.Context, name string, input io.Reader, keyFiles []string) (*reader, error) {
	buffered := bufio.NewReader(input)
	if _, err := buffered.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if !signing.IsEncrypted(buffered) {
		return nil, fault.Mismatch.Errorf("%s is no backup, or its start is damaged: it is not a file of age", name)
	}
	plain, err := signing.Decrypt(name, buffered, keyFiles)
	if err != nil {
		return nil, err
	}
	r := &reader{name: name, plain: io.TeeReader(plain, contextWriter{ctx}), seen: map[string]byte{}}
	r.archive = fileio.NewTarReader(r.plain)
	return r, r.readIndex()
}

func (r *reader) readIndex() error {
	header, err := r.archive.Next()
	if err != nil {
		return r.damaged(err)
	}
	if header.Name != indexName {
		return fault.Mismatch.Errorf("%s is no backup: it does not begin with %s", r.name, indexName)
	}
	data, err := text.ReadAll(r.archive, maxIndexSize)
	if err != nil {
		return r.damaged(err)
	}
	err = json.Unmarshal(data, &r.index)
	switch {
	case r.index.Kind == kind && r.index.Format > format:
		return fmt.Errorf("%s has backup format %d, and this spraycan reads up to %d; use spraycan %s",
			r.name, r.index.Format, format, text.Printable(r.index.Spraycan))
	case err != nil || r.index.Kind != kind:
		return fault.Mismatch.Errorf("%s is no backup: its %s is not one that spraycan wrote", r.name, indexName)
	}
	return nil
}

func (r *reader) damaged(cause error) error {
	if errors.Is(cause, io.ErrUnexpectedEOF) {
		cause = errors.New("it ends too early")
	}
	return fault.Mismatch.Errorf("%s is cut or damaged: %w\nnothing has changed; use another copy", r.name, cause)
}

// walk visits the entries after the index. It succeeds only if the file is whole, to its last byte.
func (r *reader) walk(log *ui.Log, visit visitor) error {
	transfer := log.Start(r.name, r.index.Size)
	err := r.visitEntries(func(header *tar.Header, content io.Reader) error {
		return visit(header, io.TeeReader(content, transfer))
	})
	transfer.End(err)
	return err
}

func (r *reader) visitEntries(visit visitor) error {
	for {
		header, err := r.archive.Next()
		if errors.Is(err, io.EOF) {
			return r.readEnd()
		}
		if err == nil {
			err = r.admit(header)
		}
		if err != nil {
			return r.damaged(err)
		}
		if err := visit(header, blamingReader{r.content(header), r}); err != nil {
			return err
		}
	}
}

// admit accepts a new file, directory or link in a directory that has come before it.
func (r *reader) admit(header *tar.Header) error {
	header.Name = path.Clean(header.Name)
	name := header.Name
	isTop := (name == siteTop || name == inventoriesTop) && header.Typeflag == tar.TypeDir
	_, repeated := r.seen[name]
	switch {
	case len(r.seen) >= maxEntries:
		return fmt.Errorf("it is past the limit of %d files", maxEntries)
	case repeated || !filepath.IsLocal(name) || !isTop && r.seen[path.Dir(name)] != tar.TypeDir:
		return fmt.Errorf("%q has no place in it", name)
	case header.Typeflag != tar.TypeDir && header.Typeflag != tar.TypeReg && header.Typeflag != tar.TypeSymlink:
		return fmt.Errorf("%q is not a file, a directory or a link", name)
	case header.Typeflag == tar.TypeSymlink && path.Dir(name) == siteTop:
		return fmt.Errorf("%q is a link", name)
	}
	r.seen[name] = header.Typeflag
	return nil
}

func (r *reader) content(header *tar.Header) io.Reader {
	if path.Dir(header.Name) != blobsTop {
		return r.archive
	}
	return store.Verify(r.archive, manifests.Blob{Digest: "sha256:" + path.Base(header.Name), Size: header.Size})
}

// readEnd reads on to where age says whether the file is whole.
func (r *reader) readEnd() error {
	if _, err := io.Copy(io.Discard, r.plain); err != nil {
		return r.damaged(err)
	}
	if r.seen[path.Join(siteTop, site.StateName)] != tar.TypeReg {
		return r.damaged(errors.New("it has no " + site.StateName))
	}
	return nil
}

// blamingReader tells the backup's faults from those of the disk that is written.
type blamingReader struct {
	content io.Reader
	backup  *reader
}

func (b blamingReader) Read(p []byte) (int, error) {
	n, err := b.content.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.backup.damaged(err)
	}
	return n, err
}
