package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/spraycan/spraycan/bundle/internal/gzpatch"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

// patchAll replaces a delta's entries by patches, where those are smaller by a fifth. It makes one at a
// time, as each takes every core and an index of its sources.
//
// The patches then come last, in the order in which they were made, so each follows its sources.
func (m *Manifest) patchAll(ctx context.Context, contents Contents, cache *store.Store) error {
	// The largest go first, as they have most to offer to the others.
	entries := slices.SortedStableFunc(slices.Values(m.Entries), func(a, b Entry) int {
		return cmp.Compare(b.Content().Size, a.Content().Size)
	})
	pairs, err := newPairing(ctx, m, contents, cache)
	if err != nil {
		return err
	}
	var patches []Entry
	patched := map[string]bool{}
	for _, entry := range entries {
		target, sources, err := pairs.choose(ctx, entry)
		if err != nil {
			return err
		}
		if len(sources) == 0 {
			continue
		}
		patch := Entry{Encoding: encodingRebuild, Decoded: target.Blob, Sources: sources}
		maxSize := entry.Size * 4 / 5
		key := fmt.Sprint("patch ", contents.Installer, sources, target)
		stored, isCached := cache.Recall(key)
		if !isCached {
			stored, err = makePatch(ctx, cache, patch, target.Unpacked > 0, maxSize)
			if err != nil {
				return err
			}
			if err := cache.Remember(key, stored); err != nil {
				return err
			}
		}
		if stored.Size > maxSize || stored == target.Blob {
			continue
		}
		patch.Blob = stored
		patch.Name = blobName(stored)
		if entry.IsInstaller() {
			patch.Name = installerPatchName
		}
		patches = append(patches, patch)
		patched[entry.Name] = true
		m.Format = rebuildFormat
	}
	m.Entries = append(slices.DeleteFunc(m.Entries, func(e Entry) bool { return patched[e.Name] }), patches...)
	return nil
}

// makePatch returns the stored form of a patch. It returns the new blob itself if the patch
// would exceed maxSize, or does not give that blob.
func makePatch(
	ctx context.Context, cache *store.Store, patch Entry, isGzip bool, maxSize int64,
) (manifests.Blob, error) {
	// The index and the encoders are large, and the collector would let the heap grow well past their size.
	release := func() {
		if patch.Decoded.Size > maxWindow {
			debug.FreeOSMemory()
		}
	}
	release()
	decoder := newDecoder(Bases{Stores: []*store.Store{cache}})
	defer decoder.Close()
	old, err := decoder.openSources(patch)
	if err != nil {
		return manifests.Blob{}, err
	}
	stored, err := cache.Write(func(w io.Writer) error {
		encoder := newPatchEncoder(&capped{w, maxSize})
		return cache.Read(patch.Decoded, func(r io.Reader) error {
			return errors.Join(gzpatch.Diff(cancellable{ctx, encoder}, old, r, isGzip), encoder.Close())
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
	isWrong := false
	err = cache.Read(stored, func(r io.Reader) error {
		if err := decoder.zstd.Reset(r); err != nil {
			return err
		}
		err := store.Copy(cancellable{ctx, io.Discard}, store.Verify(gzpatch.Apply(old, decoder.zstd), patch.Decoded))
		isWrong = gzpatch.IsMalformed(err) || errors.Is(err, store.ErrDamaged)
		return err
	})
	if isWrong {
		return patch.Decoded, nil
	}
	return stored, err
}

func newPatchEncoder(w io.Writer) *zstd.Encoder {
	encoder, _ := zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(maxWindow),
		zstd.WithEncoderLevel(zstd.SpeedBetterCompression)) // The options are valid.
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
