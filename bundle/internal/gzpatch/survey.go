package gzpatch

import (
	"errors"
	"io"

	"github.com/spraycan/spraycan/bundle/internal/deflate"
	"github.com/spraycan/spraycan/bundle/internal/sketch"
)

// CanUnpack reports whether a gzip file of size bytes may unpack to so many: 256 MiB and 200 times its size.
func CanUnpack(size, unpacked int64) bool { return unpacked >= 0 && (unpacked-256<<20)/200 <= size }

// Survey returns the size of a file's text, as [Source] has it, and a sketch of the text.
// A file that is no gzip, or that unpacks to too much, is its own text.
func Survey(file io.ReaderAt, size int64) (unpacked int64, _ sketch.Sketch, err error) {
	sampler := sketch.NewWriter()
	err = deflate.Split(io.NewSectionReader(file, 0, size), func(segment *deflate.Segment) error {
		n, _ := sampler.Write(segment.Text[segment.Start:]) // It never fails.
		unpacked += int64(n)
		if !CanUnpack(size, unpacked) {
			return deflate.ErrMalformed
		}
		return nil
	})
	if errors.Is(err, deflate.ErrMalformed) {
		unpacked = 0
		sampler = sketch.NewWriter()
		_, err = io.Copy(sampler, io.NewSectionReader(file, 0, size))
	}
	return unpacked, sampler.Sketch(), err
}
