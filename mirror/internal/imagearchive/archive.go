// Package imagearchive reads the images in what docker, podman, BuildKit, ctr and skopeo save: a docker archive,
// an OCI layout or skopeo's directory, each as a directory or a tar, which may be compressed.
//
// [Open] lists the images. [Image.For] chooses platforms, and the result is searched for secrets and stored.
package imagearchive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/sorted"
)

const howToSave = "write it with `docker save`, `podman save` or `skopeo copy`"

// Image is a manifest or an index of an archive.
type Image struct {
	// descriptor has no digest for a manifest or index that is yet to be written.
	descriptor oci.Descriptor
	data       []byte

	// children are an index's manifests.
	children []*Image
	// absence says why a child is not in the archive.
	absence error

	files  files
	config config
	layers []layer

	// attachments are all those of its archive.
	attachments []attached
}

// Digest is that of the image's manifest or index, and empty if the archive has none that is kept.
func (i *Image) Digest() string { return i.descriptor.Digest.String() }

// entry is an image as its archive lists it.
type entry struct {
	*Image
	// name is a whole reference, and tag what an OCI layout may have instead.
	name, tag string
}

// Open returns the images of an archive by their names. A name other than "" is that of its only image,
// or picks one of several. Scratch is a directory with room for the archive, unpacked.
func Open(ctx context.Context, location, name, scratch string) (map[string][]*Image, error) {
	f, blobs, err := openFiles(ctx, location, scratch)
	if err != nil {
		return nil, err
	}
	entries, err := readEntries(f, blobs)
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 {
		return nil, fmt.Errorf("it holds no image; %s", howToSave)
	}
	if name != "" {
		chosen, err := pick(entries, name)
		return map[string][]*Image{name: chosen}, err
	}
	images := map[string][]*Image{}
	for _, e := range entries {
		if e.name != "" {
			images[e.name] = append(images[e.name], e.Image)
			continue
		}
		if !slices.ContainsFunc(entries, func(other entry) bool { return other.name != "" && other.sameAs(e.Image) }) {
			return nil, unnamed(e)
		}
	}
	return images, nil
}

func unnamed(e entry) error {
	if e.tag != "" {
		return fmt.Errorf("it names no image, only the tag %q; add the `name` that pods use, such as name: %q",
			e.tag, "example.org/app:"+e.tag)
	}
	return errors.New("it names no image, as when that is saved by its ID; " +
		"add the `name` that pods use, such as name: \"example.org/app:1.0\"")
}

// readEntries tells the formats apart. An archive that has both a docker manifest.json and an OCI index is
// read by its index, which keeps digests and platforms, unless its layers have to be compressed anyway.
func readEntries(f files, blobs []string) ([]entry, error) {
	hasIndex := f.has(oci.ImageIndexFile)
	if !f.has(dockerManifestFile) {
		if hasIndex {
			return readLayout(f, blobs)
		}
		return nil, fmt.Errorf("it has neither %s nor %s, so it holds no image, as `docker export` writes none; %s",
			dockerManifestFile, oci.ImageIndexFile, howToSave)
	}
	data, err := f.document(dockerManifestFile)
	switch {
	case err != nil:
		return nil, err
	case bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")):
		return readDirectory(f, data)
	case hasIndex && !isClassicDocker(f, data):
		return readLayout(f, blobs)
	}
	return readDocker(f, data)
}

// pick returns the entries that get a name: those that have it or its tag, or else all if they are one image.
func pick(entries []entry, name string) ([]*Image, error) {
	wanted, err := layout.ParseImage(name)
	if err != nil {
		return nil, err
	}
	var all, named []*Image
	var names []string
	for _, e := range entries {
		all = append(all, e.Image)
		names = append(names, e.name+e.tag)
		own, _ := layout.ParseImage(e.name) // One that does not parse is not the wanted one.
		if own == wanted || e.name == "" && e.tag == wanted.Tag {
			named = append(named, e.Image)
		}
	}
	if named != nil {
		return named, nil
	}
	names = sorted.Set(names)
	isOne := !slices.ContainsFunc(all, func(other *Image) bool { return !other.sameAs(all[0]) })
	if isOne || len(names) == 1 {
		return all, nil
	}
	return nil, fmt.Errorf("it holds several images, and none is %s; "+
		"set `name` to one of %q, or save that image alone", name, names)
}

func (i *Image) sameAs(other *Image) bool {
	return i.Digest() == other.Digest() && bytes.Equal(i.config.data, other.config.data)
}

// Join returns the one image that several entries of a name are. Those for different platforms become an index.
func Join(images []*Image) (*Image, error) {
	if !slices.ContainsFunc(images, func(other *Image) bool { return !other.sameAs(images[0]) }) {
		return images[0], nil
	}
	index := &Image{descriptor: oci.Descriptor{MediaType: oci.MediaTypeImageIndex}}
	byPlatform := map[string]*Image{}
	for _, image := range images {
		index.attachments = append(index.attachments, image.attachments...)
		for _, manifest := range image.manifests() {
			platform := manifest.platform() + "/" + manifest.variant()
			other := byPlatform[platform]
			if other != nil && !other.sameAs(manifest) && !manifest.isAttestation() {
				return nil, fmt.Errorf("two different images have this name and are for %s; "+
					"give each a `name` of its own, or save only one", strings.Trim(platform, "/"))
			}
			if !manifest.isAttestation() {
				byPlatform[platform] = manifest
			}
		}
	}
	for _, platform := range slices.Sorted(maps.Keys(byPlatform)) {
		index.children = append(index.children, byPlatform[platform])
	}
	return index, nil
}

// manifests returns the image itself, or all that the archive has below an index.
func (i *Image) manifests() (all []*Image) {
	if i.absence != nil {
		return nil
	}
	if !i.isIndex() {
		return []*Image{i}
	}
	for _, child := range i.children {
		all = append(all, child.manifests()...)
	}
	return all
}
