package distro

import (
	"bufio"
	"compress/bzip2"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/spraycan/spraycan/mirror/internal/fetch"
)

// maxWindow is the most that zstd itself accepts unasked, and the limit that xz has here.
const maxWindow = 128 << 20

// IsAbsent reports whether a mirror has said that it lacks a file. Object stores say so with a 403.
func IsAbsent(err error) bool {
	return errors.Is(err, fetch.ErrNotFound) || errors.Is(err, fetch.ErrForbidden)
}

// Unpack undoes the compression that a file's extension, such as ".xz", stands for.
func Unpack(r io.Reader, extension string) (io.ReadCloser, error) {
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
