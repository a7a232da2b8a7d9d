package bundle

import (
	"io"
	"os"

	"github.com/klauspost/compress/zstd"

	"github.com/spraycan/spraycan/bundle/internal/bindiff"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/store"
)

// decoder turns the stored bytes of one entry after another into content.
type decoder struct {
	zstd *zstd.Decoder
	// bases has the blobs that patches apply to, and may be nil. old is the one in use.
	bases *store.Store
	old   *os.File
}

func newDecoder(bases *store.Store) *decoder {
	// The options are valid.
	z, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	return &decoder{zstd: z, bases: bases}
}

func (d *decoder) Close() {
	d.zstd.Close()
	d.old.Close()
}

func (d *decoder) canDecode(entry Entry) bool {
	return !entry.IsPatch() || d.bases != nil && d.bases.Has(entry.Base)
}

// content returns a reader that ends cleanly only if what it decodes has the entry's digest.
func (d *decoder) content(entry Entry, stored io.Reader) io.Reader {
	if entry.Encoding == encodingNone {
		return stored
	}
	if !d.canDecode(entry) {
		return failing{fault.Missing.Errorf("it is a patch on %s, which is not at hand", entry.Base.Digest)}
	}
	err := d.zstd.Reset(stored)
	var decoded io.Reader = d.zstd
	if err == nil && entry.IsPatch() {
		d.old.Close()
		d.old, err = d.bases.Open(entry.Base.Digest)
		decoded = bindiff.Apply(d.old, decoded)
	}
	if err != nil {
		return failing{err}
	}
	return store.Verify(decoded, entry.Decoded)
}

type failing struct{ err error }

func (f failing) Read([]byte) (int, error) { return 0, f.err }
