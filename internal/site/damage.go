package site

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/manifests"
)

const deltaRemedy = "take the output of `spraycan status --json --verify` to the connected side, " +
	"and build with --since that file"

// isKnownLost reports, without reading it, whether a blob is gone, has another size or is marked.
func (s *Site) isKnownLost(blob manifests.Blob) bool {
	return !s.Store().Has(blob) || s.IsMarked(blob.Digest)
}

// LacksAManifest reports whether a bundle.json is gone, as all are when the store's disk is.
func (s *Site) LacksAManifest() bool {
	return slices.ContainsFunc(s.state.Bundles, func(r record) bool { return !s.Store().Has(r.Manifest) })
}

// damage says what the bundle cannot serve for its lost blobs, and how to get those back.
func (b *Bundle) damage(isLost func(manifests.Blob) bool) error {
	lost := map[manifests.Blob]bool{}
	for _, blob := range b.Blobs() {
		if isLost(blob) {
			lost[blob] = true
		}
	}
	if len(lost) == 0 {
		return nil
	}
	remedy := "install it again to repair it"
	if b.Base != nil {
		remedy = "install " + b.Base.String() + " and then it again to repair it, or " + deltaRemedy
	}
	return fmt.Errorf("the store has lost or damaged %d of the blobs of %s%s; %s",
		len(lost), b.ID(), b.affectedArtifacts(lost), remedy)
}

// affectedArtifacts names the first few artifacts that need a lost blob, as a clause.
func (b *Bundle) affectedArtifacts(lost map[manifests.Blob]bool) string {
	const most = 10
	var refs []string
	for _, artifact := range b.Lock.Artifacts {
		if slices.ContainsFunc(artifact.Blobs(), func(blob manifests.Blob) bool { return lost[blob] }) {
			refs = append(refs, artifact.Ref)
		}
	}
	refs = slices.Compact(refs)
	if len(refs) == 0 {
		return ""
	}
	if len(refs) > most {
		refs = append(refs[:most], fmt.Sprintf("and %d more", len(refs)-most))
	}
	return ", and so cannot serve " + strings.Join(refs, ", ")
}
