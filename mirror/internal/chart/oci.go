package chart

import (
	"context"
	"crypto/sha512"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
)

const (
	configType  = "application/vnd.cncf.helm.config.v1+json"
	archiveType = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	// legacyArchiveType is from before Helm 3.7.
	legacyArchiveType = "application/tar+gzip"
)

func reference(chart manifests.Chart) string {
	return chart.Repository() + ":" + strings.ReplaceAll(chart.Version, "+", "_")
}

// fromRegistry pins a chart of an OCI repository. It lists the tags only if the version is not one of them.
func (p *Puller) fromRegistry(ctx context.Context, chart manifests.Chart, checksum string) (manifests.Artifact, error) {
	var artifact manifests.Artifact
	var err error
	if chart.Version != "" {
		artifact, err = p.pull(ctx, reference(chart), checksum)
	}
	if chart.Version == "" || errors.Is(err, fetch.ErrNotFound) {
		tags, listErr := p.images.Tags(ctx, chart.Repository())
		if listErr != nil {
			return artifact, errors.Join(err, listErr)
		}
		for i, tag := range tags {
			tags[i] = strings.ReplaceAll(tag, "_", "+")
		}
		chart.Version, err = choose(tags, chart.Version)
		if err == nil {
			artifact, err = p.pull(ctx, reference(chart), checksum)
		}
	}
	artifact.Version = chart.Version
	return artifact, err
}

// pull returns a chart's archive, with the registry's own manifest and the rest for its parts.
func (p *Puller) pull(ctx context.Context, reference, checksum string) (artifact manifests.Artifact, err error) {
	image, err := p.images.Pin(ctx, manifests.Need{Ref: reference}, manifests.Artifact{})
	if err != nil {
		return artifact, err
	}
	i := slices.IndexFunc(image.Parts, func(p manifests.Part) bool {
		return p.MediaType == archiveType || p.MediaType == legacyArchiveType
	})
	if i < 0 {
		return artifact, fmt.Errorf("%s is no chart; if it is an image, list it under extra.images", reference)
	}
	archive := image.Parts[i]
	artifact.Blob = archive.Blob
	manifest := manifests.Part{Blob: image.Blob, MediaType: image.MediaType, Manifest: true}
	artifact.Parts = slices.Concat([]manifests.Part{manifest}, image.Parts[:i], image.Parts[i+1:])
	if err := p.images.FetchPart(ctx, reference, archive); err != nil {
		return artifact, err
	}
	if _, err := readMetadata(p.client.Cache, artifact.Blob); err != nil {
		return artifact, err
	}
	got := artifact.Digest
	if strings.HasPrefix(checksum, "sha512:") {
		var data []byte
		data, err = p.client.Cache.ReadAll(artifact.Blob)
		got = fmt.Sprintf("sha512:%x", sha512.Sum512(data))
	}
	if err == nil && checksum != "" && checksum != got {
		err = &fetch.ChecksumError{Want: checksum, Got: got}
	}
	return artifact, err
}

// wrapAsOCI writes the manifest and config that make an archive an OCI chart. Locks pin their digests,
// so the same archive must give the same bytes for ever.
func wrapAsOCI(cache *store.Store, archive manifests.Blob) ([]manifests.Part, error) {
	about, err := readMetadata(cache, archive)
	if err != nil {
		return nil, err
	}
	data, _ := json.Marshal(about) // strings always encode
	config, err := cache.PutBytes(data)
	if err != nil {
		return nil, err
	}
	data, _ = json.Marshal(oci.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: oci.MediaTypeImageManifest,
		Config: oci.Descriptor{MediaType: configType, Digest: digest.Digest(config.Digest), Size: config.Size},
		Layers: []oci.Descriptor{{MediaType: archiveType, Digest: digest.Digest(archive.Digest), Size: archive.Size}},
	})
	manifest, err := cache.PutBytes(data)
	return []manifests.Part{
		{Blob: manifest, MediaType: oci.MediaTypeImageManifest, Manifest: true},
		{Blob: config, MediaType: configType},
	}, err
}
