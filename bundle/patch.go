package bundle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"github.com/klauspost/compress/zstd"

	"github.com/spraycan/spraycan/bundle/internal/bindiff"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

// patchAll replaces entries by patches, where those are smaller by a fifth. It makes one at a
// time, as each takes an index of the old blob.
func patchAll(ctx context.Context, entries []Entry, contents Contents, cache *store.Store) error {
	for i, entry := range entries {
		old, ok := contents.Patches[entry.Content()]
		if !ok || !contents.Since.Has(old) {
			continue
		}
		patch := Entry{Encoding: encodingPatch, Decoded: entry.Content(), Base: old}
		key, most := fmt.Sprint("patch ", contents.Installer, old, patch.Decoded), entry.Size*4/5
		if patch.Blob, ok = cache.Recall(key); !ok {
			var err error
			if patch.Blob, err = makePatch(ctx, cache, patch, most); err != nil {
				return err
			}
			if err := cache.Remember(key, patch.Blob); err != nil {
				return err
			}
		}
		if patch.Name = blobName(patch.Blob); patch.Size <= most {
			entries[i] = patch
		}
	}
	return nil
}

// makePatch returns the stored form of a patch, or the new blob itself if that would exceed most bytes.
func makePatch(ctx context.Context, cache *store.Store, patch Entry, most int64) (manifests.Blob, error) {
	// The index and the encoders are large, and the collector would let the heap grow to twice their size.
	release := func() {
		if patch.Base.Size > maxWindow {
			debug.FreeOSMemory()
		}
	}
	release()
	if err := cache.Read(patch.Base, func(io.Reader) error { return nil }); err != nil {
		return manifests.Blob{}, err
	}
	old, err := cache.Open(patch.Base.Digest)
	if err != nil {
		return manifests.Blob{}, err
	}
	defer old.Close()
	patch.Blob, err = cache.Write(func(w io.Writer) error {
		encoder := newPatchEncoder(&capped{w, most})
		return cache.Read(patch.Decoded, func(r io.Reader) error {
			return errors.Join(bindiff.Diff(cancellable{ctx, encoder}, old, patch.Base.Size, r), encoder.Close())
		})
	})
	if errors.Is(err, errCapped) {
		return patch.Decoded, nil
	} else if err != nil {
		return manifests.Blob{}, err
	}
	release()
	// A patch that does not apply would otherwise be found only after the trip.
	return patch.Blob, cache.Read(patch.Blob, func(r io.Reader) error {
		decoder := newDecoder(cache)
		defer decoder.Close()
		_, err := io.Copy(io.Discard, decoder.content(patch, r))
		return err
	})
}

func newPatchEncoder(w io.Writer) *zstd.Encoder {
	encoder, _ := zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(maxWindow)) // the options are valid
	return encoder
}

var errCapped = errors.New("too large")

// capped takes no more than left bytes.
type capped struct {
	w    io.Writer
	left int64
}

func (c *capped) Write(p []byte) (int, error) {
	if c.left -= int64(len(p)); c.left < 0 {
		return 0, errCapped
	}
	return c.w.Write(p)
}

// decoder turns the stored bytes of one entry after another into content.
type decoder struct {
	zstd *zstd.Decoder
	// bases has the blobs that patches apply to, and may be nil. old is the one in use.
	bases *store.Store
	old   *os.File
}

func newDecoder(bases *store.Store) *decoder {
	z, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow)) // the options are valid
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
