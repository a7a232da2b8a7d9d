package bundle

import (
	"archive/tar"
	"bytes"
	"time"
)

const blockSize = 512

// header returns the one tar header that a bundle may have for an entry. Headers lie outside the
// signature, so the reader compares them with this, byte for byte.
func header(name string, size int64) ([]byte, error) {
	mode := int64(0o644)
	if name == installerName {
		mode = 0o755
	}
	var out bytes.Buffer
	// The GNU format holds sizes past 8 GiB in a single block.
	err := tar.NewWriter(&out).WriteHeader(&tar.Header{
		Typeflag: tar.TypeReg, Name: name, Size: size, Mode: mode, Format: tar.FormatGNU,
		ModTime: time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC),
	})
	return out.Bytes(), err
}

// padding returns the zeros that fill the last block of an entry.
func padding(size int64) []byte {
	used := size % blockSize
	return make([]byte, (blockSize-used)%blockSize)
}
