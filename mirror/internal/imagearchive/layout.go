package imagearchive

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/spraycan/spraycan/internal/fault"
)

const (
	maxIndexDepth = 4
	maxManifests  = 10_000

	// containerd, and so Docker and BuildKit, write the whole name here, and mark what refers to an image.
	nameAnnotation    = "io.containerd.image.name"
	subjectAnnotation = "io.containerd.manifest.subject"
)

// blobReader reads images whose files are named by their digests.
type blobReader struct {
	files files
	// place returns the file of a digest.
	place func(d digest.Digest, isManifest bool) string
	count int
}

func layoutReader(f files) *blobReader {
	place := func(d digest.Digest, _ bool) string { return path.Join(blobsDir, d.Encoded()) }
	return &blobReader{files: f, place: place}
}

// readLayout reads an OCI image layout, whose blobs are these files.
func readLayout(f files, blobs []string) ([]entry, error) {
	var index oci.Index
	data, err := f.document(oci.ImageIndexFile)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &index); err != nil {
		return nil, cutOrDamaged(fmt.Errorf("%s: %w", oci.ImageIndexFile, err))
	}
	if len(index.Manifests) > maxManifests {
		return nil, fmt.Errorf("it is past the limit of %d manifests", maxManifests)
	}
	r := layoutReader(f)
	images, attachments := separate(f, index, blobs)
	var entries []entry
	for _, descriptor := range images {
		image, err := r.read(descriptor, 0)
		if err != nil {
			return nil, err
		}
		image.attachments = attachments
		e := entry{Image: image, name: descriptor.Annotations[nameAnnotation]}
		label := descriptor.Annotations[oci.AnnotationRefName]
		if strings.ContainsAny(label, "/:") {
			e.name = cmp.Or(e.name, label)
		} else if e.name == "" {
			e.tag = label
		}
		isReferrer := descriptor.Annotations[subjectAnnotation] != "" || image.isAttestation()
		if e.name != "" || !isReferrer {
			entries = append(entries, e)
		}
	}
	return entries, nil
}

// readDirectory reads what `skopeo copy` writes for dir:, and `podman save` for docker-dir.
func readDirectory(f files, manifest []byte) ([]entry, error) {
	top := oci.Descriptor{Digest: digest.FromBytes(manifest), Size: int64(len(manifest))}
	r := &blobReader{files: f, place: func(d digest.Digest, isManifest bool) string {
		switch {
		case d == top.Digest:
			return dockerManifestFile
		case isManifest:
			return d.Encoded() + ".manifest.json"
		}
		return d.Encoded()
	}}
	image, err := r.read(top, 0)
	return []entry{{Image: image}}, err
}

// file returns the name of a blob's file, which the archive has.
func (r *blobReader) file(descriptor oci.Descriptor, isManifest bool) (string, error) {
	if descriptor.Digest.Validate() != nil || descriptor.Digest.Algorithm() != digest.SHA256 {
		return "", fmt.Errorf("it names the blob %.100q, which is not a SHA-256 digest", descriptor.Digest)
	}
	name := r.place(descriptor.Digest, isManifest)
	if !r.files.has(name) {
		return "", absentError(name)
	}
	return name, nil
}

func (r *blobReader) document(descriptor oci.Descriptor, isManifest bool) ([]byte, error) {
	name, err := r.file(descriptor, isManifest)
	if err != nil {
		return nil, err
	}
	data, err := r.files.document(name)
	if err == nil && (digest.FromBytes(data) != descriptor.Digest || int64(len(data)) != descriptor.Size) {
		return nil, otherContent(name)
	}
	return data, err
}

func otherContent(name string) error {
	return fault.Mismatch.Wrap(cutOrDamaged(fmt.Errorf("%s does not match its digest", name)))
}

func (r *blobReader) read(descriptor oci.Descriptor, depth int) (*Image, error) {
	r.count++
	if r.count > maxManifests || depth > maxIndexDepth {
		return nil, fmt.Errorf("it is past the limit of %d manifests, nested %d deep", maxManifests, maxIndexDepth)
	}
	data, err := r.document(descriptor, true)
	if err != nil {
		return nil, err
	}
	var stated struct {
		oci.Manifest
		Manifests []oci.Descriptor `json:"manifests"`
	}
	if err := json.Unmarshal(data, &stated); err != nil {
		return nil, fmt.Errorf("its manifest %s: %w", descriptor.Digest, err)
	}
	byShape := oci.MediaTypeImageManifest
	if stated.Manifests != nil {
		byShape = oci.MediaTypeImageIndex
	}
	descriptor.MediaType = cmp.Or(stated.MediaType, descriptor.MediaType, byShape)
	image := &Image{descriptor: descriptor, data: data, files: r.files}
	switch {
	case image.isIndex():
		return image, r.readChildren(image, stated.Manifests, depth)
	case !types.MediaType(descriptor.MediaType).IsImage() || stated.SchemaVersion != 2:
		return nil, fmt.Errorf("its manifest %s is of a kind that current runtimes cannot pull; "+
			"convert it with `skopeo copy --format v2s2`", descriptor.Digest)
	}
	return image, r.readParts(image, stated.Manifest)
}

// readChildren allows for absent ones: Docker and ctr save an index with only the platforms that they have.
func (r *blobReader) readChildren(index *Image, descriptors []oci.Descriptor, depth int) error {
	for _, descriptor := range descriptors {
		child, err := r.read(descriptor, depth+1)
		if errors.Is(err, fs.ErrNotExist) {
			child = &Image{descriptor: descriptor, absence: err}
		} else if err != nil {
			return err
		}
		index.children = append(index.children, child)
	}
	return nil
}

func (r *blobReader) readParts(image *Image, manifest oci.Manifest) error {
	data, err := r.document(manifest.Config, false)
	if err != nil {
		return err
	}
	for _, descriptor := range manifest.Layers {
		name, err := r.file(descriptor, false)
		if err != nil {
			return err
		}
		image.layers = append(image.layers, layer{descriptor: descriptor, file: name})
	}
	return image.setConfig(manifest.Config.MediaType, data)
}
