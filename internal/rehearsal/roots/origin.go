//go:build linux

package roots

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"github.com/spraycan/spraycan/internal/fault"
)

// origin is where a root's base comes from.
type origin interface {
	// name is the same for every spelling of the origin.
	name() string
	// digest returns the SHA-256 digest of what it holds now.
	digest(ctx context.Context) (string, error)
	// open returns the files of that digest as a tar. It may write to scratch.
	open(ctx context.Context, digest, scratch string) (io.ReadCloser, error)
}

// hostPlatform is the only one whose programs this host runs.
var hostPlatform = v1.Platform{OS: "linux", Architecture: runtime.GOARCH}

// pathLike matches what was meant as a file, although some of it would pass as a reference.
var pathLike = regexp.MustCompile(`^[./~]|\.(tar|tgz|tar\.\w+)$`)

func parseOrigin(image string) (origin, error) {
	path, err := filepath.Abs(image)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	switch {
	case err != nil && pathLike.MatchString(image):
		return nil, fault.Usage.Wrap(err)
	case err == nil && info.Mode().IsRegular():
		return archive(path), nil
	case err == nil && isOCIDirectory(path):
		return ociDirectory(path), nil
	case err == nil && pathLike.MatchString(image):
		return nil, fault.Usage.Errorf("it is neither a file nor an OCI directory; " +
			"for the directory of a root, give a tar of it")
	}
	reference, err := name.ParseReference(image)
	if err != nil {
		return nil, fault.Usage.Errorf("it is neither a file nor an image reference, such as debian:13")
	}
	return remoteImage{reference}, nil
}

// flatten returns the files of an image as a tar.
func flatten(image v1.Image) (io.ReadCloser, error) {
	config, err := image.ConfigFile()
	if err != nil {
		return nil, fmt.Errorf("reading its configuration: %w", err)
	}
	if config.Architecture != "" && config.Architecture != hostPlatform.Architecture {
		return nil, fault.Usage.Errorf("it is for %s, and this host runs only %s; give an image for this host",
			config.Architecture, hostPlatform.Architecture)
	}
	return mutate.Extract(image), nil
}

// hostImage returns the image of an index that this host can run.
func hostImage(index v1.ImageIndex) (v1.Image, error) {
	manifest, err := index.IndexManifest()
	if err != nil {
		return nil, err
	}
	var found []v1.Descriptor
	for _, entry := range manifest.Manifests {
		isNew := len(found) == 0 || found[0].Digest != entry.Digest // An image is listed once for each of its names.
		if isNew && (entry.Platform == nil || entry.Platform.Satisfies(hostPlatform)) {
			found = append(found, entry)
		}
	}
	switch {
	case len(found) == 0:
		return nil, fault.Usage.Errorf("it has no image for %s, which this host runs", hostPlatform)
	case len(found) > 1 && found[0].Platform == nil:
		return nil, fault.Usage.Errorf("it holds %d images; save only the one for the nodes", len(found))
	case found[0].MediaType.IsIndex():
		inner, err := index.ImageIndex(found[0].Digest)
		if err != nil {
			return nil, err
		}
		return hostImage(inner)
	}
	return index.Image(found[0].Digest)
}
