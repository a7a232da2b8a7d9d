package helm

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"path"

	"github.com/spraycan/spraycan/internal/text"
)

const maxValuesSize = 16 << 20

// DefaultValues returns the values.yaml in a chart's archive, and nothing if it has none.
func DefaultValues(archive []byte) ([]byte, error) {
	file, err := openMember(archive, "*/values.yaml")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return text.Read(file, maxValuesSize)
}

// maxUnpackedSize is more than a chart or a release of helm has.
const maxUnpackedSize = 512 << 20

// openMember finds the first file of a .tar.gz whose name matches.
func openMember(archive []byte, pattern string) (io.Reader, error) {
	unpacked, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	files := tar.NewReader(io.LimitReader(unpacked, maxUnpackedSize))
	for {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil, fs.ErrNotExist
		}
		if err != nil {
			return nil, err
		}
		if matches, _ := path.Match(pattern, path.Clean(header.Name)); matches { // The patterns are valid.
			return files, nil
		}
	}
}
