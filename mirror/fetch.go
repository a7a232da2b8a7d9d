package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
)

// Fetch brings the bytes of locked artifacts into the cache, and asks upstream only for what that
// lacks. It goes on after a failure, and reports all of them.
func (m *Mirror) Fetch(ctx context.Context, artifacts []manifests.Artifact) error {
	if err := m.useCertificates(); err != nil {
		return err
	}
	type download struct {
		artifact *manifests.Artifact
		parts    []manifests.Part
	}
	var downloads []download
	seen := map[manifests.Blob]bool{}
	for i, artifact := range artifacts {
		var missing []manifests.Part
		for _, part := range append([]manifests.Part{{Blob: artifact.Blob, Manifest: true}}, artifact.Parts...) {
			if !seen[part.Blob] && !m.isCached(artifact, part.Blob) {
				seen[part.Blob], missing = true, append(missing, part)
			}
		}
		together := 1
		if artifact.Kind == manifests.KindChart { // Its parts may be made from its archive.
			together = len(artifact.Blobs())
		}
		for parts := range slices.Chunk(missing, together) {
			downloads = append(downloads, download{&artifacts[i], parts})
		}
	}
	err := fetch.Each(ctx, downloads, func(_ int, d download) error { return m.fetchParts(ctx, *d.artifact, d.parts) })
	if ctx.Err() != nil {
		return err
	}
	return errors.Join(err, m.checkPinned(ctx, artifacts))
}

// isCached also requires that a file's SHA-512, which no digest in the lock implies, was seen to hold.
func (m *Mirror) isCached(artifact manifests.Artifact, blob manifests.Blob) bool {
	if artifact.Kind == manifests.KindFile && strings.HasPrefix(artifact.Checksum, "sha512:") {
		checked, ok := m.client.Cache.Recall(artifact.Checksum)
		return ok && checked == blob
	}
	return m.client.Cache.Has(blob)
}

func (m *Mirror) fetchParts(ctx context.Context, artifact manifests.Artifact, parts []manifests.Part) error {
	cache := m.client.Cache
	for _, part := range parts {
		// A copy of another size is damaged, and would otherwise pass for the download.
		if _, err := os.Lstat(cache.Path(part.Digest)); err == nil && !cache.Has(part.Blob) {
			if err := cache.Remove(part.Digest); err != nil {
				return err
			}
		}
	}
	if err := m.fetchPart(ctx, artifact, parts[0]); err != nil {
		return err
	}
	for _, part := range parts {
		if !m.isCached(artifact, part.Blob) {
			return fmt.Errorf("%s: upstream no longer has the %d bytes that the lock pins as %s", artifact.Ref, part.Size, part.Digest)
		}
	}
	return nil
}

func (m *Mirror) fetchPart(ctx context.Context, artifact manifests.Artifact, part manifests.Part) (err error) {
	switch metadata := []byte(artifact.Metadata); {
	case artifact.Kind == manifests.KindImage:
		err = m.images.Fetch(ctx, artifact.Ref, part)
	case artifact.Kind == manifests.KindChart:
		err = m.charts.Fetch(ctx, artifact)
	case artifact.Kind == manifests.KindSource:
		_, err = m.pinPatchedSource(ctx)
	case artifact.Kind == manifests.KindFile:
		_, err = m.client.File(ctx, artifact.Ref, cmp.Or(artifact.Checksum, artifact.Digest))
		err = fetch.OfferAccept(err, artifact.Ref)
	case artifact.Kind == manifests.KindGalaxy:
		err = m.fetchGalaxy(ctx, artifact)
	case store.Describe(metadata) == artifact.Blob: // small enough for the lock itself, as keys are
		_, err = m.client.Cache.PutBytes(metadata)
	default:
		_, err = m.client.File(ctx, artifact.Ref, artifact.Digest)
	}
	return err
}
