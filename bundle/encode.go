package bundle

import (
	"bytes"
	"context"
	"errors"
	"io"
	"runtime"
	"sync"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/errgroup"

	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

const (
	maxWindow = 8 << 20
	// blobWindow fits a processor's cache. A larger one makes programs no smaller.
	blobWindow = 1 << 20
	// A blob is compressed if samples of it shrink by a tenth. Smaller ones save a block at best.
	minCompressible = 4 << 10
	sampleCount     = 8
	sampleSize      = 64 << 10
	maxEncoders     = 8
)

// blobEncoder keeps its buffers from one blob to the next.
type blobEncoder struct {
	*zstd.Encoder
	plain   bytes.Buffer
	encoded []byte
}

// newBlobEncoder takes the fastest level. The next one spends twice the time to save a twentieth.
func newBlobEncoder() *blobEncoder {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(blobWindow),
		zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false)) // the options are valid
	return &blobEncoder{Encoder: encoder}
}

// sample fills plain from r, and encoded from that.
func (e *blobEncoder) sample(r io.Reader) error {
	e.plain.Reset()
	_, err := e.plain.ReadFrom(r)
	e.encoded = e.EncodeAll(e.plain.Bytes(), e.encoded[:0])
	return err
}

// compressAll replaces entries by their zstd form, where that saves enough.
func compressAll(ctx context.Context, entries []Entry, lock *manifests.Lock, cache *store.Store) error {
	// Image blobs stay as they are, or the bundle would be no image layout.
	verbatim := map[manifests.Blob]bool{}
	for image := range lock.All(manifests.KindImage) {
		for _, blob := range image.Blobs() {
			verbatim[blob] = true
		}
	}
	encoders := sync.Pool{New: func() any { return newBlobEncoder() }}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), maxEncoders))
	for i, entry := range entries {
		blob := entry.Blob
		if verbatim[blob] || blob.Size < minCompressible {
			continue
		}
		group.Go(func() error {
			encoder := encoders.Get().(*blobEncoder)
			defer encoders.Put(encoder)
			// Another binary may compress differently, so it does not share these results.
			stored, err := encoder.compress(ctx, cache, blob, "zstd "+lock.Installer+" "+blob.Digest)
			if err == nil && stored.Size < blob.Size {
				entries[i] = Entry{Name: blobName(stored), Blob: stored, Encoding: encodingZstd, Decoded: blob}
			}
			return err
		})
	}
	return group.Wait()
}

// compress returns the zstd form of blob, or blob itself where that saves too little.
// The cache remembers the result for a large blob under key.
func (e *blobEncoder) compress(
	ctx context.Context, cache *store.Store, blob manifests.Blob, key string,
) (manifests.Blob, error) {
	if blob.Size <= sampleCount*sampleSize {
		return e.compressSmall(ctx, cache, blob)
	}
	if stored, ok := cache.Recall(key); ok {
		return stored, nil
	}
	if worthwhile, err := e.shrinks(cache, blob); err != nil || !worthwhile {
		return blob, err
	}
	stored, err := cache.WriteToReread(func(w io.Writer) error {
		e.Reset(cancellable{ctx, w})
		return cache.Reread(blob, func(r io.Reader) error {
			return errors.Join(store.Copy(e, r), e.Close())
		})
	})
	if err != nil {
		return blob, err
	}
	return stored, cache.Remember(key, stored)
}

// compressSmall compresses in memory a blob that is no larger than its samples would be.
func (e *blobEncoder) compressSmall(
	ctx context.Context, cache *store.Store, blob manifests.Blob,
) (manifests.Blob, error) {
	if err := errors.Join(cache.Read(blob, e.sample), ctx.Err()); err != nil {
		return blob, err
	}
	if !savesATenth(e.plain.Len(), len(e.encoded)) {
		return blob, nil
	}
	if stored := store.Describe(e.encoded); cache.Has(stored) {
		return stored, nil
	}
	return cache.PutBytes(e.encoded)
}

func savesATenth(before, after int) bool { return after*10 < before*9 }

// shrinks reports whether samples of a blob compress well enough.
func (e *blobEncoder) shrinks(cache *store.Store, blob manifests.Blob) (bool, error) {
	file, err := cache.Open(blob.Digest)
	if err != nil {
		return false, err
	}
	defer file.Close()
	var before, after int
	for offset := int64(0); offset < blob.Size; offset += blob.Size / sampleCount {
		if err := e.sample(io.NewSectionReader(file, offset, sampleSize)); err != nil {
			return false, err
		}
		before += e.plain.Len()
		after += len(e.encoded)
	}
	return savesATenth(before, after), nil
}
