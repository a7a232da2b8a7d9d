package bundle

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/spraycan/spraycan/internal/ref"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

func tablesOf(lock *manifests.Lock, paths map[string]manifests.Blob) (Tables, error) {
	tables := Tables{Files: map[string]manifests.Blob{}, Images: map[string]Repository{}, Paths: map[string]manifests.Blob{}}
	maps.Copy(tables.Paths, paths)
	var problems []error
	for _, file := range lock.Find(manifests.KindFile) {
		problems = append(problems, tables.addFile(file))
	}
	for _, image := range lock.Find(manifests.KindImage) {
		problems = append(problems, tables.addImage(image))
	}
	return tables, errors.Join(problems...)
}

func (t Tables) addFile(file manifests.Artifact) error {
	path, err := ref.FilePath(file.Ref)
	if err != nil {
		return err
	}
	if other, taken := t.Files[path]; taken && other != file.Blob {
		return fmt.Errorf("%s and another URL with other content would both be served as /files/%s", file.Ref, path)
	}
	t.Files[path] = file.Blob
	return nil
}

func (t Tables) addImage(artifact manifests.Artifact) error {
	image, err := ref.ParseImage(artifact.Ref)
	if err != nil {
		return err
	}
	repository, ok := t.Images[image.Name()]
	if !ok {
		repository = Repository{Tags: map[string]string{}, Manifests: map[string]string{}}
	}
	// Clients ignore the tag of "name:tag@digest", so that tag yields to a plain "name:tag".
	if _, taken := repository.Tags[image.Tag]; image.Tag != "" && (!taken || image.Digest == "") {
		repository.Tags[image.Tag] = artifact.Digest
	}
	repository.Manifests[artifact.Digest] = artifact.MediaType
	for _, part := range artifact.Parts {
		if part.Manifest {
			repository.Manifests[part.Digest] = part.MediaType
		} else {
			repository.Blobs = append(repository.Blobs, part.Digest)
		}
	}
	slices.Sort(repository.Blobs)
	repository.Blobs = slices.Compact(repository.Blobs)
	t.Images[image.Name()] = repository
	return nil
}

// layoutEntries makes the two files that turn a bundle into an OCI image layout.
func layoutEntries(lock *manifests.Lock, cache *store.Store) ([]Entry, error) {
	index := oci.Index{Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: oci.MediaTypeImageIndex, Manifests: []oci.Descriptor{}}
	for _, artifact := range lock.Find(manifests.KindImage) {
		image, err := ref.ParseImage(artifact.Ref)
		if err != nil {
			return nil, err
		}
		index.Manifests = append(index.Manifests, oci.Descriptor{
			MediaType: artifact.MediaType, Digest: digest.Digest(artifact.Digest), Size: artifact.Size,
			Annotations: map[string]string{oci.AnnotationRefName: image.String(), "io.containerd.image.name": image.String()},
		})
	}
	indexJSON, err := json.Marshal(index)
	if err != nil {
		return nil, err
	}
	layoutBlob, layoutErr := cache.PutBytes([]byte(`{"imageLayoutVersion":"1.0.0"}`))
	indexBlob, indexErr := cache.PutBytes(indexJSON)
	return []Entry{
		{Name: layoutName, Blob: layoutBlob, Encoding: encodingNone},
		{Name: indexName, Blob: indexBlob, Encoding: encodingNone},
	}, errors.Join(layoutErr, indexErr)
}
