package bundle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"

	"github.com/klauspost/compress/zstd"

	"github.com/spraycan/spraycan/bundle/internal/bindiff"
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
		maxSize := entry.Size * 4 / 5
		key := fmt.Sprint("patch ", contents.Installer, old, patch.Decoded)
		stored, isCached := cache.Recall(key)
		if !isCached {
			var err error
			stored, err = makePatch(ctx, cache, patch, maxSize)
			if err != nil {
				return err
			}
			if err := cache.Remember(key, stored); err != nil {
				return err
			}
		}
		if stored.Size <= maxSize {
			patch.Name = blobName(stored)
			patch.Blob = stored
			entries[i] = patch
		}
	}
	return nil
}

// makePatch returns the stored form of a patch, or the new blob itself if that would exceed maxSize.
func makePatch(ctx context.Context, cache *store.Store, patch Entry, maxSize int64) (manifests.Blob, error) {
	// The index and the encoders are large, and the collector would let the heap grow to twice their size.
	release := func() {
		if patch.Base.Size > maxWindow {
			debug.FreeOSMemory()
		}
	}
	release()
	// Reading the old blob checks its digest.
	if err := cache.Read(patch.Base, func(io.Reader) error { return nil }); err != nil {
		return manifests.Blob{}, err
	}
	old, err := cache.Open(patch.Base.Digest)
	if err != nil {
		return manifests.Blob{}, err
	}
	defer old.Close()
	patch.Blob, err = cache.Write(func(w io.Writer) error {
		encoder := newPatchEncoder(&capped{w, maxSize})
		return cache.Read(patch.Decoded, func(r io.Reader) error {
			return errors.Join(bindiff.Diff(cancellable{ctx, encoder}, old, patch.Base.Size, r), encoder.Close())
		})
	})
	if errors.Is(err, errCapped) {
		return patch.Decoded, nil
	}
	if err != nil {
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
	// The options are valid.
	encoder, _ := zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(maxWindow))
	return encoder
}

var errCapped = errors.New("too large")

// capped takes no more than left bytes.
type capped struct {
	w    io.Writer
	left int64
}

func (c *capped) Write(p []byte) (int, error) {
	c.left -= int64(len(p))
	if c.left < 0 {
		return 0, errCapped
	}
	return c.w.Write(p)
}
