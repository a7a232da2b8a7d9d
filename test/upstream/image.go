package upstream

import (
	"archive/tar"
	"bytes"
	"cmp"
	"errors"
	"io"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/spraycan/spraycan/internal/layout"
)

// Image returns a one-layer image for a platform such as "linux/arm64". Its bytes follow from
// its arguments.
func Image(content, platform string) (v1.Image, error) {
	content += " " + platform
	var files bytes.Buffer
	w := tar.NewWriter(&files)
	headerErr := w.WriteHeader(&tar.Header{Name: "stand-in", Mode: 0o644, Size: int64(len(content))})
	_, writeErr := io.WriteString(w, content)
	if err := errors.Join(headerErr, writeErr, w.Close()); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files.Bytes())), nil }
	layer, err := tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer))
	if err != nil {
		return nil, err
	}
	p, err := v1.ParsePlatform(platform)
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{OS: p.OS, Architecture: p.Architecture, Variant: p.Variant, RootFS: v1.RootFS{Type: "layers"}})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

// Index returns an index with an Image for each platform, by default amd64, arm64 and s390x.
func Index(content string, platforms ...string) (v1.ImageIndex, error) {
	if len(platforms) == 0 {
		platforms = []string{"linux/amd64", "linux/arm64", "linux/s390x"}
	}
	var index v1.ImageIndex = empty.Index
	for _, platform := range platforms {
		image, err := Image(content, platform)
		if err != nil {
			return nil, err
		}
		p, _ := v1.ParsePlatform(platform) // Image has parsed it
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: p}})
	}
	return index, nil
}

// AddLayer serves an artifact with this one layer, and returns the layer's digest.
func (s *Server) AddLayer(reference string, layer []byte) (string, error) {
	image, err := mutate.AppendLayers(mutate.MediaType(empty.Image, types.OCIManifestSchema1), static.NewLayer(layer, types.OCILayer))
	if err == nil {
		_, err = s.Push(reference, image)
	}
	return Checksum(layer), err
}

// AddImage serves an Index in place of an upstream reference, and returns its digest.
func (s *Server) AddImage(reference string, platforms ...string) (string, error) {
	index, err := Index(reference, platforms...)
	if err != nil {
		return "", err
	}
	return s.Push(reference, index)
}

// Push serves an image or index in place of an upstream reference, and returns its digest.
func (s *Server) Push(reference string, content remote.Taggable) (string, error) {
	image, err := layout.ParseImage(reference)
	if err != nil {
		return "", err
	}
	prefix := "/" + strings.ReplaceAll(image.Registry, ":", "-")
	s.mu.Lock()
	s.upstreams[image.Registry] = s.URL + prefix
	s.mu.Unlock()
	tag, err := name.NewTag(s.server.Listener.Addr().String() + prefix + "/" + image.Repository + ":" + cmp.Or(image.Tag, "latest"))
	if err != nil {
		return "", err
	}
	raw, err := content.RawManifest()
	if err != nil {
		return "", err
	}
	return Checksum(raw), remote.Push(tag, content)
}
