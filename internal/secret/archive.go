package secret

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"io"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// maxUnpacked bounds how much of an archive is searched.
const maxUnpacked = 256 << 20

// inArchive returns the kind of a file in an archive, or of a compressed file, that is a secret as a whole.
// A signing key goes first.
func inArchive(data []byte) (found Kind) {
	left := int64(maxUnpacked)
	visit := func(name string, content io.Reader) {
		// A damaged archive is not this package's to report.
		head, _ := io.ReadAll(io.LimitReader(content, min(left, maxKeyFile)))
		left -= int64(len(head))
		kind := FileKind(name, head)
		// Published collections have keys and inventories to test with.
		isSample := kind == Inventory || strings.Contains("/"+name, "/tests/")
		if kind == SigningKey || found == "" && !isSample {
			found = kind
		}
	}
	if bytes.HasPrefix(data, []byte("PK\x03\x04")) {
		eachInZip(data, visit)
		return found
	}
	unpacked, isCompressed := decompress(data)
	if !isCompressed {
		eachInTar(bytes.NewReader(data), visit)
		return found
	}
	defer unpacked.Close()
	var head bytes.Buffer
	visit("", io.TeeReader(unpacked, &head))
	eachInTar(io.LimitReader(io.MultiReader(&head, unpacked), maxUnpacked), visit)
	return found
}

// decompress reads gzip, xz, bzip2 and zstd. It reports false for other data, and for a damaged start.
func decompress(data []byte) (io.ReadCloser, bool) {
	packed := bytes.NewReader(data)
	switch {
	case bytes.HasPrefix(data, []byte("\x1f\x8b")):
		unpacked, err := gzip.NewReader(packed)
		return unpacked, err == nil
	case bytes.HasPrefix(data, []byte("\xfd7zXZ\x00")):
		unpacked, err := xz.NewReader(packed)
		return io.NopCloser(unpacked), err == nil
	case bytes.HasPrefix(data, []byte("BZh")):
		return io.NopCloser(bzip2.NewReader(packed)), true
	case bytes.HasPrefix(data, []byte("\x28\xb5\x2f\xfd")):
		unpacked, err := zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxUnpacked))
		if err == nil {
			return unpacked.IOReadCloser(), true
		}
	}
	return nil, false
}

func eachInZip(data []byte, visit func(name string, content io.Reader)) {
	files, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return
	}
	for _, file := range files.File {
		if content, err := file.Open(); err == nil {
			visit(file.Name, content)
			content.Close()
		}
	}
}

func eachInTar(r io.Reader, visit func(name string, content io.Reader)) {
	files := tar.NewReader(r)
	for {
		header, err := files.Next()
		if err != nil {
			return
		}
		if header.Typeflag == tar.TypeReg {
			visit(header.Name, files)
		}
	}
}
