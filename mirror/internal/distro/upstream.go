package distro

import (
	"bufio"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
)

// maxWindow is the most that zstd itself accepts unasked, and the limit that xz has here.
const maxWindow = 128 << 20

// IsAbsent reports whether a mirror has said that it lacks a file. Object stores say so with a 403.
func IsAbsent(err error) bool {
	return errors.Is(err, fetch.ErrNotFound) || errors.Is(err, fetch.ErrForbidden)
}

// ReadIndex passes use a cached index, without the compression that its file's extension, such as
// ".xz", stands for. It fails for one that unpacks to more than limit bytes.
func ReadIndex(
	cache *store.Store, index manifests.Blob, extension string, limit int64, use func(io.Reader) error,
) error {
	return cache.Read(index, func(packed io.Reader) error {
		unpacked, err := unpack(packed, extension)
		if err != nil {
			return err
		}
		defer unpacked.Close()
		limited := &limitedIndex{io.LimitedReader{R: unpacked, N: limit + 1}, limit}
		err = use(limited)
		if limited.N == 0 {
			return TooLarge(limit)
		}
		return err
	})
}

// limitedIndex has no clean end at its limit, so that nothing keeps the start of an index.
type limitedIndex struct {
	io.LimitedReader
	limit int64
}

func (l *limitedIndex) Read(p []byte) (int, error) {
	if l.N == 0 {
		return 0, TooLarge(l.limit)
	}
	return l.LimitedReader.Read(p)
}

// TooLarge is the error for an index past its limit.
func TooLarge(limit int64) error {
	return fmt.Errorf("larger than the limit of %s once unpacked", text.Size(limit))
}

func unpack(r io.Reader, extension string) (io.ReadCloser, error) {
	switch extension {
	case ".gz":
		return gzip.NewReader(r)
	case ".bz2":
		return io.NopCloser(bzip2.NewReader(r)), nil
	case ".xz":
		unpacked, err := xz.NewReader(bufio.NewReader(r))
		return io.NopCloser(unpacked), err
	case ".zst":
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(r), nil
}
