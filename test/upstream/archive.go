package upstream

import (
	"archive/tar"
	"bytes"
)

// TarGzip returns a whole tar.gz that holds one file with this content.
func TarGzip(content []byte) []byte {
	var packed bytes.Buffer // which takes any write
	w := tar.NewWriter(&packed)
	_ = w.WriteHeader(&tar.Header{Name: "file", Mode: 0o644, Size: int64(len(content))})
	_, _ = w.Write(content)
	_ = w.Close()
	return Gzip(packed.Bytes())
}
