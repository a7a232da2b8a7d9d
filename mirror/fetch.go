package mirror

import (
	"context"
	"fmt"

	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/mirror/internal/galaxy"
)

// Fetch brings the bytes of locked artifacts into the cache, and asks upstream only for what that
// lacks. It goes on after a failure, and reports all of them.
func (m *Mirror) Fetch(ctx context.Context, artifacts []manifests.Artifact) error {
	if err := m.useCertificates(); err != nil {
		return err
	}
	type download struct {
		artifact *manifests.Artifact
		part     manifests.Part
	}
	var downloads []download
	seen := map[manifests.Blob]bool{}
	for i, artifact := range artifacts {
		for _, part := range append([]manifests.Part{{Blob: artifact.Blob, Manifest: true}}, artifact.Parts...) {
			if !seen[part.Blob] && !m.client.Cache.Has(part.Blob) {
				seen[part.Blob] = true
				downloads = append(downloads, download{&artifacts[i], part})
			}
		}
	}
	return fetch.Each(ctx, downloads, func(_ int, d download) error {
		// A copy of another size is damaged, and would otherwise pass for the download.
		if err := m.client.Cache.Remove(d.part.Digest); err != nil {
			return err
		}
		if err := m.fetchPart(ctx, *d.artifact, d.part); err != nil {
			return err
		}
		if !m.client.Cache.Has(d.part.Blob) {
			return fmt.Errorf("%s: upstream no longer has the %d bytes that the lock pins as %s", d.artifact.Ref, d.part.Size, d.part.Digest)
		}
		return nil
	})
}

func (m *Mirror) fetchPart(ctx context.Context, artifact manifests.Artifact, part manifests.Part) (err error) {
	switch metadata := []byte(artifact.Metadata); {
	case artifact.Kind == manifests.KindImage:
		err = m.images.Fetch(ctx, artifact.Ref, part)
	case artifact.Kind == manifests.KindSource:
		_, err = m.pinSource(ctx)
	case artifact.Kind == manifests.KindFile:
		_, err = m.fetchFile(ctx, artifact.Ref, artifact.Digest)
	case artifact.Kind == manifests.KindGalaxy:
		err = galaxy.Fetch(ctx, m.client, m.spec.Path(m.spec.Galaxy), artifact)
	case store.Describe(metadata) == artifact.Blob: // small enough for the lock itself, as keys are
		_, err = m.client.Cache.PutBytes(metadata)
	default:
		_, err = m.client.File(ctx, artifact.Ref, artifact.Digest)
	}
	return err
}
