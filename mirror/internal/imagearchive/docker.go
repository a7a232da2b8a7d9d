package imagearchive

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/spraycan/spraycan/mirror/internal/filetype"
	"github.com/spraycan/spraycan/mirror/internal/local"
)

const dockerManifestFile = "manifest.json"

// digestInName matches the digest by which docker and the others name a config's file.
var digestInName = regexp.MustCompile(`[0-9a-f]{64}`)

// savedImage is an item of a docker archive's manifest.json. Config and Layers are files of the archive.
type savedImage struct {
	Config   string
	RepoTags []string
	Layers   []string
}

// isClassicDocker reports whether an archive with an OCI index has only plain manifests and uncompressed
// layers, as Docker 25 and later write without containerd's store. Some of those write a wrong index.
func isClassicDocker(f files, manifest []byte) bool {
	var saved []savedImage
	var index oci.Index
	data, _ := f.document(oci.ImageIndexFile) // Reading the layout reports what is wrong.
	if json.Unmarshal(manifest, &saved) != nil || json.Unmarshal(data, &index) != nil {
		return false
	}
	isIndex := func(d oci.Descriptor) bool { return types.MediaType(d.MediaType).IsIndex() }
	isCompressed := func(name string) (compressed bool) {
		_ = f(name, func(content *io.SectionReader) error {
			compressed = filetype.IsCompressed(content)
			return nil
		})
		return compressed
	}
	hasCompressed := func(image savedImage) bool { return slices.ContainsFunc(image.Layers, isCompressed) }
	return !slices.ContainsFunc(index.Manifests, isIndex) && !slices.ContainsFunc(saved, hasCompressed)
}

// readDocker reads a docker archive, which has no manifests that a registry could serve.
// Its images get OCI's, as skopeo reads no other from the layout in a bundle.
func readDocker(f files, manifest []byte) ([]entry, error) {
	var saved []savedImage
	if err := json.Unmarshal(manifest, &saved); err != nil {
		return nil, cutOrDamaged(fmt.Errorf("%s: %w", dockerManifestFile, err))
	}
	if len(saved) > maxManifests {
		return nil, fmt.Errorf("it is past the limit of %d manifests", maxManifests)
	}
	var entries []entry
	for _, item := range saved {
		image, err := item.read(f)
		if err != nil {
			return nil, err
		}
		if len(item.RepoTags) == 0 {
			entries = append(entries, entry{Image: image})
		}
		for _, name := range item.RepoTags {
			entries = append(entries, entry{Image: image, name: name})
		}
	}
	return entries, nil
}

func (s savedImage) read(f files) (*Image, error) {
	image := &Image{descriptor: oci.Descriptor{MediaType: oci.MediaTypeImageManifest}, files: f}
	data, err := f.document(s.Config)
	if err != nil {
		return nil, err
	}
	if stated := digestInName.FindString(s.Config); stated != "" && stated != digest.FromBytes(data).Encoded() {
		return nil, otherContent(s.Config)
	}
	for _, name := range s.Layers {
		l := layer{descriptor: oci.Descriptor{MediaType: oci.MediaTypeImageLayerGzip}, file: name}
		if err := f(name, l.keepIfGzip); err != nil {
			return nil, err
		}
		image.layers = append(image.layers, l)
	}
	return image, image.setConfig(oci.MediaTypeImageConfig, data)
}

// keepIfGzip gives a layer the digest of its file, if that can be served as it is.
func (l *layer) keepIfGzip(content *io.SectionReader) error {
	if !filetype.IsGzip(content) {
		return nil
	}
	blob, err := local.Describe(content)
	l.descriptor.Digest = digest.Digest(blob.Digest)
	l.descriptor.Size = blob.Size
	return err
}
