package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/sync/errgroup"

	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

// host is where the specs say that everything comes from. They send it to the upstream on loopback.
const host = "bench.test"

// corpus is contents that upstream serves. Its directory has a spec, and a list for the floors.
type corpus struct {
	contents
	name string
	size int64
}

// download is a line of the floors' list.
type download struct {
	URL string
	manifests.Blob
}

func (c *corpus) filePath(i int) string   { return fmt.Sprintf("%s/file-%d", c.name, i) }
func (c *corpus) repository(i int) string { return fmt.Sprintf("%s/image-%d", c.name, i) }
func (c *corpus) image(i int) string      { return c.repository(i) + ":1" }

func (b *bench) publish(name string, all contents) (*corpus, error) {
	c := &corpus{contents: all, name: name}
	var hashing errgroup.Group
	hashing.SetLimit(runtime.NumCPU())
	for _, blob := range slices.Concat(c.files, slices.Concat(c.images...)) {
		hashing.Go(func() error {
			sum := store.NewDigester()
			err := blob.writeTo(sum)
			blob.Blob = sum.Blob()
			return err
		})
	}
	if err := hashing.Wait(); err != nil {
		return nil, err
	}

	var list []download
	add := func(path string, blob *blob) {
		b.upstream.blobs.Store(path, blob)
		list, c.size = append(list, download{b.upstream.URL + path, blob.Blob}), c.size+blob.Size
	}
	var spec strings.Builder
	fmt.Fprintf(&spec, "name: %s\nsite: {arch: %s}\nupstreams: {%s: %q}\nextra:\n  files:\n", name, runtime.GOARCH, host, b.upstream.URL)
	for i, file := range c.files {
		add("/"+c.filePath(i), file)
		fmt.Fprintf(&spec, "  - https://%s/%s\n", host, c.filePath(i))
	}
	spec.WriteString("  images:\n")
	for i, layers := range c.images {
		manifest, config := describeImage(layers)
		add("/v2/"+c.repository(i)+"/manifests/1", manifest)
		b.upstream.blobs.Store("/v2/"+c.repository(i)+"/manifests/"+manifest.Digest, manifest)
		for _, blob := range append([]*blob{config}, layers...) {
			add("/v2/"+c.repository(i)+"/blobs/"+blob.Digest, blob)
		}
		fmt.Fprintf(&spec, "  - %s/%s\n", host, c.image(i))
	}
	return c, errors.Join(
		os.Mkdir(b.path(name), 0o755),
		os.WriteFile(b.path(name, manifests.SpecFile), []byte(spec.String()), 0o644),
		os.WriteFile(b.path(name, listFile), []byte(document(list).head), 0o644),
	)
}

func describeImage(layers []*blob) (manifest, config *blob) {
	descriptor := func(mediaType string, b *blob) oci.Descriptor {
		return oci.Descriptor{MediaType: mediaType, Digest: digest.Digest(b.Digest), Size: b.Size}
	}
	image := oci.Image{Platform: oci.Platform{OS: "linux", Architecture: "amd64"}, RootFS: oci.RootFS{Type: "layers"}}
	m := oci.Manifest{Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: oci.MediaTypeImageManifest}
	for _, layer := range layers {
		m.Layers = append(m.Layers, descriptor(oci.MediaTypeImageLayerGzip, layer))
		image.RootFS.DiffIDs = append(image.RootFS.DiffIDs, digest.Digest(layer.Digest))
	}
	config = document(image)
	m.Config = descriptor(oci.MediaTypeImageConfig, config)
	return document(m), config
}

func document[T oci.Image | oci.Manifest | []download](value T) *blob {
	data, _ := json.Marshal(value) // these types always encode
	return &blob{Blob: store.Describe(data), head: string(data)}
}
