package bundle

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

// tablesOf works out where a site serves each blob of a lock.
func tablesOf(lock *manifests.Lock, paths map[string]manifests.Blob) (Tables, error) {
	tables := Tables{
		Files:  map[string]manifests.Blob{},
		Images: map[string]Repository{},
		Paths:  map[string]manifests.Blob{},
	}
	maps.Copy(tables.Paths, paths)
	var problems []error
	for _, artifact := range lock.Artifacts {
		if artifact.Kind.Info().PlainFile {
			problems = append(problems, tables.addFile(artifact))
		}
	}
	for image := range lock.All(manifests.KindImage) {
		problems = append(problems, tables.addImage(image))
	}
	problems = append(problems, tables.addCharts(lock.Find(manifests.KindChart)))
	return tables, errors.Join(problems...)
}

func (t Tables) addFile(file manifests.Artifact) error {
	reference, err := file.Parse()
	if err != nil {
		return err
	}
	path := reference.Key
	if other, taken := t.Files[path]; taken && other != file.Blob {
		return fmt.Errorf("%s and another URL with other content would both be served as /files/%s", file.Ref, path)
	}
	t.Files[path] = file.Blob
	return nil
}

func (t Tables) addImage(artifact manifests.Artifact) error {
	image, err := layout.ParseImage(artifact.Ref)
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
		if part.Tag != "" {
			repository.Tags[part.Tag] = part.Digest
		}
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

// addCharts serves each chart as an OCI artifact, under its version as upstream and as the spec
// spell it. Where two manifests claim a tag, a registry's own goes before one made for an HTTP chart.
func (t Tables) addCharts(charts []manifests.Artifact) error {
	var problems []error
	chartTags := map[string]bool{}
	for _, artifact := range slices.Backward(charts) { // They are sorted, with oci:// last.
		chart, err := manifests.ParseChart(artifact.Ref)
		if err != nil || len(artifact.Parts) == 0 || !artifact.Parts[0].Manifest {
			malformed := fmt.Errorf("the lock's entry for the chart %s is malformed; remove it", artifact.Ref)
			problems = append(problems, malformed)
			continue
		}
		for _, version := range []string{artifact.Version, cmp.Or(chart.Version, artifact.Version)} {
			image, err := layout.ParseImage(chart.Repository() + ":" + strings.ReplaceAll(version, "+", "_"))
			if err == nil && !chartTags[image.String()] {
				err = t.addChart(artifact, image)
			}
			chartTags[image.String()] = true
			problems = append(problems, err)
		}
	}
	return errors.Join(problems...)
}

// addChart serves a chart, whose first part is its OCI manifest, under one name and tag.
func (t Tables) addChart(chart manifests.Artifact, image layout.Image) error {
	manifest := chart.Parts[0]
	if other, taken := t.Images[image.Name()].Tags[image.Tag]; taken && other != manifest.Digest {
		return fmt.Errorf("the chart %s and an image would both be served as %s", chart.Ref, image)
	}
	return t.addImage(manifests.Artifact{
		Need:      manifests.Need{Ref: image.String()},
		Blob:      manifest.Blob,
		MediaType: manifest.MediaType,
		Parts:     append([]manifests.Part{{Blob: chart.Blob}}, chart.Parts[1:]...),
	})
}

// layoutEntries makes the two files that turn a bundle into an OCI image layout.
func layoutEntries(lock *manifests.Lock, cache *store.Store) ([]Entry, error) {
	index := oci.Index{
		Versioned: specs.Versioned{SchemaVersion: 2},
		MediaType: oci.MediaTypeImageIndex,
		Manifests: []oci.Descriptor{},
	}
	for artifact := range lock.All(manifests.KindImage) {
		image, err := layout.ParseImage(artifact.Ref)
		if err != nil {
			return nil, err
		}
		index.Manifests = append(index.Manifests, oci.Descriptor{
			MediaType: artifact.MediaType, Digest: digest.Digest(artifact.Digest), Size: artifact.Size,
			Annotations: map[string]string{
				oci.AnnotationRefName:      image.String(),
				"io.containerd.image.name": image.String(),
			},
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
