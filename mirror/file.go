package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/mirror/internal/filetype"
)

// fileFetcher handles plain downloads.
type fileFetcher struct{ m *Mirror }

func (f fileFetcher) Pin(ctx context.Context, need manifests.Need, _ manifests.Artifact) (manifests.Artifact, error) {
	client, done := f.m.pinning(need.Ref)
	defer done()
	blob, err := client.File(ctx, need.Ref, need.Checksum)
	return manifests.Artifact{Need: need, Blob: blob}, fetch.OfferAccept(err, need.Ref)
}

func (f fileFetcher) Fetch(ctx context.Context, artifact manifests.Artifact, _ []manifests.Part) error {
	_, err := f.m.client.File(ctx, artifact.Ref, cmp.Or(artifact.Checksum, artifact.Digest))
	return fetch.OfferAccept(err, artifact.Ref)
}

// hasNoChecksum reports whether only its format vouches for a file. An older spraycan pinned whatever a server
// sent for such a file, so what a lock pins is checked like a new download.
func hasNoChecksum(need manifests.Need) bool {
	return need.Checksum == "" && need.Kind.Info().PlainFile && !need.Local
}

func isBadContent(err error) bool {
	return errors.Is(err, filetype.ErrBroken) || errors.Is(err, filetype.ErrUnverified)
}

// dropIfBad removes a pinned file from the cache if it cannot be the file, and reports whether it did.
func (m *Mirror) dropIfBad(ctx context.Context, pinned manifests.Artifact) bool {
	if m.options.Frozen || !hasNoChecksum(pinned.Need) || !m.client.Cache.Has(pinned.Blob) {
		return false
	}
	err := m.client.CheckCached(ctx, pinned.Ref, pinned.Blob)
	if !isBadContent(err) {
		return false
	}
	m.client.Log.Printf("fetching %s again, as what the lock pins is bad: %v", pinned.Ref, err)
	return m.client.Cache.Remove(pinned.Digest) == nil
}

// checkPinned checks the cached files that have no checksum and come from the earlier lock.
func (m *Mirror) checkPinned(ctx context.Context, artifacts []manifests.Artifact) error {
	var pinned []manifests.Artifact
	for _, artifact := range artifacts {
		isPinned := m.pinned[artifactKey{artifact.Kind, artifact.Ref}].Blob == artifact.Blob
		if isPinned && hasNoChecksum(artifact.Need) && m.client.Cache.Has(artifact.Blob) {
			pinned = append(pinned, artifact)
		}
	}
	return fetch.Each(ctx, pinned, func(_ int, artifact manifests.Artifact) error {
		err := m.client.CheckCached(ctx, artifact.Ref, artifact.Blob)
		if !isBadContent(err) {
			return err
		}
		// A file with a misleading name may be right, and such a lock has to build as it did.
		if errors.Is(err, filetype.ErrUnverified) && m.options.Frozen && m.options.Earlier.PredatesGaps() {
			m.client.Log.Warnf("%s: %v; it is packed as the lock pins it", artifact.Ref, err)
			return nil
		}
		const fix = "run `spraycan refresh`, or if these bytes are the file, give its checksum"
		err = fmt.Errorf("%s, as the lock pins it: %w; %s", artifact.Ref, err, fix)
		return errors.Join(err, m.client.Cache.Remove(artifact.Digest))
	})
}
