package secret

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"strings"
)

// maxUnpacked bounds how much of an archive is searched.
const maxUnpacked = 256 << 20

// inArchive returns the kind of a file in a tar, tar.gz or zip that is a secret as a whole. A signing key goes first.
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
	switch {
	case bytes.HasPrefix(data, []byte("PK\x03\x04")):
		eachInZip(data, visit)
	case bytes.HasPrefix(data, []byte("\x1f\x8b")):
		if unzipped, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
			visit("", unzipped)
		}
		if unzipped, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
			eachInTar(io.LimitReader(unzipped, maxUnpacked), visit)
		}
	default:
		eachInTar(bytes.NewReader(data), visit)
	}
	return found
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
