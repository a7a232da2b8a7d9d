//go:build linux

package roots

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/opencontainers/go-digest"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
)

// The files by which an image's archive is known. Docker writes both since version 25.
const (
	ociMarker    = "oci-layout"
	dockerMarker = "manifest.json"
)

// ociDirectory is the path of an OCI image layout.
type ociDirectory string

func isOCIDirectory(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, ociMarker))
	return err == nil
}

func (d ociDirectory) name() string { return string(d) }

func (d ociDirectory) image() (v1.Image, error) {
	index, err := layout.ImageIndexFromPath(string(d))
	if err != nil {
		return nil, err
	}
	return hostImage(index)
}

func (d ociDirectory) digest(context.Context) (string, error) {
	image, err := d.image()
	if err != nil {
		return "", err
	}
	hash, err := image.Digest()
	return hash.String(), err
}

func (d ociDirectory) open(context.Context, string, string) (io.ReadCloser, error) {
	image, err := d.image()
	if err != nil {
		return nil, err
	}
	return flatten(image)
}

// archive is the path of a tar or tar.gz, which holds an image or a root.
type archive string

func (a archive) name() string { return string(a) }

func (a archive) digest(context.Context) (string, error) {
	file, err := os.Open(string(a))
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum, err := digest.FromReader(file)
	return sum.String(), err
}

func (a archive) open(ctx context.Context, _, scratch string) (io.ReadCloser, error) {
	markers, err := a.markers()
	if err != nil {
		return nil, fault.Usage.Errorf("it is not a whole tar or tar.gz: %w", err)
	}
	if markers[dockerMarker] {
		return a.openDocker()
	}
	content, err := a.read()
	if err != nil || !markers[ociMarker] {
		return content, err
	}
	defer content.Close()
	dir := filepath.Join(scratch, "image")
	if err := fileio.ExtractTar(content, dir); err != nil {
		return nil, err
	}
	return ociDirectory(dir).open(ctx, "", scratch)
}

func (a archive) openDocker() (io.ReadCloser, error) {
	manifest, err := tarball.LoadManifest(a.read)
	if err == nil && len(manifest) != 1 {
		return nil, fault.Usage.Errorf("it holds %d images; save only the one for the nodes", len(manifest))
	}
	image, err := tarball.Image(a.read, nil)
	if err != nil {
		return nil, fmt.Errorf("reading it as an archive of `docker save`: %w", err)
	}
	return flatten(image)
}

// markers returns which of the files that mark an image's archive are there.
func (a archive) markers() (map[string]bool, error) {
	content, err := a.read()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	found := map[string]bool{}
	entries := fileio.NewTarReader(content)
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return found, nil
		}
		if err != nil {
			return nil, err
		}
		name := path.Clean(header.Name)
		if name == ociMarker || name == dockerMarker {
			found[name] = true
		}
	}
}

// read opens the archive as a plain tar.
func (a archive) read() (io.ReadCloser, error) {
	file, err := os.Open(string(a))
	if err != nil {
		return nil, err
	}
	buffered := bufio.NewReader(file)
	var content io.Reader = buffered
	start, _ := buffered.Peek(2)
	if bytes.Equal(start, []byte("\x1f\x8b")) {
		content, err = gzip.NewReader(buffered)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{content, file}, nil
}
