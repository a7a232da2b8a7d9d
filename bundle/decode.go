package bundle

import (
	"io"
	"os"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/spraycan/spraycan/bundle/internal/bindiff"
	"github.com/spraycan/spraycan/bundle/internal/gzpatch"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

// Bases says where the blobs are that patches apply to.
type Bases struct {
	// Stores are searched in their order. A patch's sources are unpacked in the first one's directory.
	Stores []*store.Store
	// Installer, if set, is the path of the binary that a patch of the bundle's binary applies to.
	Installer string
}

func (b Bases) open(entry Entry, base manifests.Blob) (*os.File, error) {
	if entry.IsInstaller() && b.Installer != "" {
		return os.Open(b.Installer)
	}
	for _, blobs := range b.Stores {
		if blobs.Has(base) {
			return blobs.Open(base.Digest)
		}
	}
	return nil, fault.Missing.Errorf("it is a patch on %s, which is not at hand", base.Digest)
}

// decoder turns the stored bytes of one entry after another into content.
type decoder struct {
	zstd  *zstd.Decoder
	bases Bases
	// opened are the files of the present patch.
	opened []*os.File
}

func newDecoder(bases Bases) *decoder {
	// The options are valid.
	z, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	return &decoder{zstd: z, bases: bases}
}

func (d *decoder) Close() {
	d.zstd.Close()
	d.closeFiles()
}

func (d *decoder) closeFiles() {
	for _, file := range d.opened {
		file.Close()
	}
	d.opened = nil
}

// keep notes a file for closeFiles.
func (d *decoder) keep(file *os.File, err error) (*os.File, error) {
	if err == nil {
		d.opened = append(d.opened, file)
	}
	return file, err
}

// content returns a reader that ends cleanly only if what it decodes has the entry's digest.
// It does no work until it is read.
func (d *decoder) content(entry Entry, stored io.Reader) io.Reader {
	if entry.Encoding == encodingNone {
		return stored
	}
	start := sync.OnceValues(func() (io.Reader, error) { return d.start(entry, stored) })
	return store.Verify(lazyReader(start), entry.Decoded)
}

func (d *decoder) start(entry Entry, stored io.Reader) (io.Reader, error) {
	if err := d.zstd.Reset(stored); err != nil {
		return nil, err
	}
	switch entry.Encoding {
	case encodingPatch:
		old, err := d.keep(d.bases.open(entry, entry.Base))
		return bindiff.Apply(old, d.zstd), err
	case encodingRebuild:
		old, err := d.openSources(entry)
		if err != nil {
			return nil, err
		}
		return gzpatch.Apply(old, d.zstd), nil
	}
	return d.zstd, nil
}

// openSources unpacks an entry's sources, which last until closeFiles.
func (d *decoder) openSources(entry Entry) (*gzpatch.Old, error) {
	var sources []gzpatch.Source
	for _, source := range entry.Sources {
		file, err := d.keep(d.bases.open(entry, source.Blob))
		if err != nil {
			return nil, err
		}
		sources = append(sources, gzpatch.Source{File: file, Size: source.Size, Unpacked: source.Unpacked})
	}
	return gzpatch.Open(sources, func() (*os.File, error) { return d.keep(d.bases.Stores[0].Scratch()) })
}

// lazyReader reads from the reader that it returns.
type lazyReader func() (io.Reader, error)

func (open lazyReader) Read(p []byte) (int, error) {
	r, err := open()
	if err != nil {
		return 0, err
	}
	return r.Read(p)
}
