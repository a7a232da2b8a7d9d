package build

import (
	"context"
	"slices"

	"github.com/spraycan/spraycan/manifests"
)

// noteLicenses writes into the lock the licenses that its artifacts state, for the SBOM.
// A delta need not fetch what its base has, so it takes the base's notes for that.
func (b *builder) noteLicenses(ctx context.Context, lock *manifests.Lock) error {
	lock.Artifacts = slices.Clone(lock.Artifacts) // They may be the earlier lock's.
	held := b.base.holdings
	var unread []*manifests.Artifact
	for i := range lock.Artifacts {
		artifact := &lock.Artifacts[i]
		if artifact.Licenses == nil && held != nil {
			artifact.Licenses = held.Licenses[artifact.Digest]
		}
		// With --locked, what the cache happens to have must not change the bundle.
		isAtHand := !held.Has(artifact.Blob) || !b.Locked && b.Cache.Has(artifact.Blob)
		if artifact.Licenses == nil && isAtHand {
			unread = append(unread, artifact)
		}
	}
	return b.Mirror.ReadLicenses(ctx, lock, unread)
}

// keepLicenses copies the earlier lock's licenses to the artifacts that were pinned again to the same bytes.
func keepLicenses(earlier, lock *manifests.Lock) {
	known := map[manifests.Blob][]string{}
	for _, artifact := range earlier.Artifacts {
		if artifact.Licenses != nil {
			known[artifact.Blob] = artifact.Licenses
		}
	}
	for i := range lock.Artifacts {
		lock.Artifacts[i].Licenses = known[lock.Artifacts[i].Blob]
	}
}
