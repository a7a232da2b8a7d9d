package bundletest

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"slices"
	"testing"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

// Image is an OCI index whose images have one layer, with one file.
type Image struct {
	Ref string
	// Content tells two images with one Ref apart.
	Content string
	// Carried are the architectures that travel, amd64 by default. Absent ones are only in the index.
	Carried, Absent []string
}

func (i Image) artifact(t testing.TB, put func([]byte) manifests.Blob) manifests.Artifact {
	if i.Carried == nil {
		i.Carried = []string{"amd64"}
	}
	artifact := manifests.Artifact{Need: extra(manifests.KindImage, i.Ref), MediaType: oci.MediaTypeImageIndex}
	index := oci.Index{Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: oci.MediaTypeImageIndex}
	for _, arch := range slices.Concat(i.Carried, i.Absent) {
		carried := slices.Contains(i.Carried, arch)
		add := func(mediaType string, content []byte) oci.Descriptor {
			if carried {
				part := manifests.Part{Blob: put(content), MediaType: mediaType, Manifest: mediaType == oci.MediaTypeImageManifest}
				artifact.Parts = append(artifact.Parts, part)
			}
			blob := store.Describe(content)
			return oci.Descriptor{MediaType: mediaType, Digest: digest.Digest(blob.Digest), Size: blob.Size}
		}
		platform := oci.Platform{OS: "linux", Architecture: arch}
		layer := add(oci.MediaTypeImageLayer, tarOf(t, i.Ref+" "+arch+" "+i.Content))
		config := oci.Image{Platform: platform, RootFS: oci.RootFS{Type: "layers", DiffIDs: []digest.Digest{layer.Digest}}}
		manifest := add(oci.MediaTypeImageManifest, jsonOf(t, oci.Manifest{
			Versioned: index.Versioned, MediaType: oci.MediaTypeImageManifest,
			Config: add(oci.MediaTypeImageConfig, jsonOf(t, config)), Layers: []oci.Descriptor{layer},
		}))
		manifest.Platform = &platform
		index.Manifests = append(index.Manifests, manifest)
		if carried {
			artifact.Platforms = append(artifact.Platforms, "linux/"+arch)
		}
	}
	artifact.Blob = put(jsonOf(t, index))
	return artifact
}

// jsonOf indents oddly, so that whoever encodes a manifest again changes its digest.
func jsonOf[T any](t testing.TB, value T) []byte {
	data, err := json.MarshalIndent(value, "", "\t ")
	require.NoError(t, err)
	return data
}

func tarOf(t testing.TB, content string) []byte {
	var out bytes.Buffer
	writer := tar.NewWriter(&out)
	require.NoError(t, writer.WriteHeader(&tar.Header{Name: "content", Mode: 0o644, Size: int64(len(content))}))
	_, err := writer.Write([]byte(content))
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return out.Bytes()
}
