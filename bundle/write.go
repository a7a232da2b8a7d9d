package bundle

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

// Contents is what goes into a bundle.
type Contents struct {
	Lock *manifests.Lock
	// Paths are the repository indexes and their members. See [Tables.Paths].
	Paths map[string]manifests.Blob
	// Installer is the spraycan binary for the site, and Spraycan its version.
	Installer manifests.Blob
	Spraycan  string
	// Cache is a directory with all those blobs under blobs/sha256. Compressed forms are kept there too.
	Cache string
	// Since makes the bundle a delta without these, which Cache need not have.
	Since *Holdings
	// Patches maps blobs to their old versions, in both Since and Cache. Unless it is nil, patches are tried
	// against those, and against the delta's other large files and layers.
	Patches map[manifests.Blob][]manifests.Blob
	// PartSize makes the bundle list its parts, for [WriteParts] to cut at this size.
	PartSize int64
	// Await, if set, returns once Cache has a blob. The blobs of images may then be still on their way when
	// Write begins, unless Patches is set. They are read in order of digest.
	Await func(manifests.Blob) error
	// Progress, if set, is called once the size of the bundle is known. It returns a writer that sees all its bytes.
	Progress func(size int64) io.Writer
}

// Write packs and signs a bundle. The same contents and key give the same bytes, unless the key is external.
func Write(ctx context.Context, w io.Writer, contents Contents, key *Key) (*Manifest, error) {
	cache := store.New(contents.Cache)
	m, err := describe(ctx, contents, cache)
	if err != nil {
		return nil, err
	}
	m.SignedBy = key.Public().Fingerprint()
	file, err := fileOf(m)
	if err != nil {
		return nil, err
	}
	writeBody := func(w io.Writer) error { return m.writeBody(w, cache, contents.Await) }
	if contents.PartSize > 0 {
		err := file.split(contents.PartSize, m.bodySize(), func(w io.Writer) error {
			return fileio.WriteOverlapped(cancellable{ctx, w}, writeBody)
		})
		if err != nil {
			return nil, err
		}
		m.Parts = file.Parts
	}
	size, sum, err := file.measure()
	if err != nil {
		return nil, err
	}
	signature, err := key.sign(file.write, sum)
	if err != nil {
		return nil, err
	}
	if contents.Progress != nil {
		w = io.MultiWriter(w, contents.Progress(headSize(size)+m.bodySize()))
	}

	err = fileio.WriteOverlapped(cancellable{ctx, w}, func(out io.Writer) error {
		if err := writeEntry(out, manifestName, size, file.write); err != nil {
			return err
		}
		err := writeEntry(out, signatureName, int64(len(signature)), copying(bytes.NewReader(signature)))
		if err != nil {
			return err
		}
		return writeBody(out)
	})
	if err != nil {
		return nil, err
	}
	return m, nil
}

// writeBody writes all that follows the signature.
func (m *Manifest) writeBody(w io.Writer, cache *store.Store, await func(manifests.Blob) error) error {
	for _, entry := range m.Entries {
		if await != nil {
			if err := await(entry.Blob); err != nil {
				return err
			}
		}
		err := cache.Reread(entry.Blob, func(r io.Reader) error {
			return writeEntry(w, entry.Name, entry.Size, copying(r))
		})
		if err != nil {
			return err
		}
	}
	_, err := w.Write(make([]byte, 2*blockSize))
	return err
}

func (m *Manifest) bodySize() int64 {
	size := int64(2 * blockSize)
	for _, entry := range m.Entries {
		size += blockSize + entry.Size + int64(len(padding(entry.Size)))
	}
	return size
}

// describe returns the manifest, and puts the stored form of each of its entries into the cache.
func describe(ctx context.Context, contents Contents, cache *store.Store) (*Manifest, error) {
	lock := contents.Lock
	tables, err := tablesOf(lock, contents.Paths)
	if err != nil {
		return nil, err
	}
	m := &Manifest{
		Format:   plainFormat,
		Name:     lock.Name,
		Sequence: lock.Sequence,
		Spraycan: contents.Spraycan,
		Lock:     lock,
		Tables:   tables,
		Entries:  []Entry{},
	}
	if contents.Since == nil || contents.Since.Installer != contents.Installer.Digest {
		m.Entries = append(m.Entries, Entry{Name: installerName, Blob: contents.Installer, Encoding: encodingNone})
	}
	if contents.Since != nil {
		m.Base = &contents.Since.Base
	} else {
		layout, err := layoutEntries(lock, cache)
		if err != nil {
			return nil, err
		}
		m.Entries = append(m.Entries, layout...)
	}
	first := len(m.Entries)
	blobs := slices.DeleteFunc(m.Blobs(), contents.Since.Has)
	m.Entries = slices.Grow(m.Entries, len(blobs))
	for _, blob := range blobs {
		m.Entries = append(m.Entries, Entry{Name: blobName(blob), Blob: blob, Encoding: encodingNone})
	}
	if err := compressAll(ctx, m.Entries[first:], lock, cache); err != nil {
		return nil, err
	}
	if contents.Patches != nil {
		if err := m.patchAll(ctx, contents, cache); err != nil {
			return nil, err
		}
	}
	return m, m.validate()
}

func writeEntry(w io.Writer, name string, size int64, writeContent func(io.Writer) error) error {
	head, err := header(name, size)
	if err != nil {
		return err
	}
	if _, err := w.Write(head); err != nil {
		return err
	}
	if err := writeContent(w); err != nil {
		return err
	}
	_, err = w.Write(padding(size))
	return err
}

func copying(r io.Reader) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.Copy(w, r)
		return err
	}
}

// cancellable stops a long copy when its context ends.
type cancellable struct {
	ctx context.Context
	w   io.Writer
}

func (c cancellable) Write(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.w.Write(p)
}
