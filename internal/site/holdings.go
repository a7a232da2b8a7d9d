package site

import (
	"os"
	"time"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/manifests"
)

// quickHoldings returns what the site really has of its bundles, and warns of what is damaged. It reads
// only the blobs that were written to since an install last checked them.
func (s *Site) quickHoldings() (holdings *bundle.Holdings, warnings []string) {
	bundles, _ := s.Bundles() // one that cannot be read holds nothing, and Status names it
	checked := map[manifests.Blob]time.Time{}
	for _, b := range bundles {
		for _, blob := range b.Blobs() {
			checked[blob] = b.Installed
			if b.Installed.After(time.Now()) { // The clock was ahead, so the date proves nothing.
				checked[blob] = time.Time{}
			}
		}
	}
	sound := map[manifests.Blob]bool{}
	for blob, when := range checked {
		path := s.Store().Path(blob.Digest)
		if info, err := os.Stat(path); err == nil && info.Size() == blob.Size && !s.IsMarked(blob.Digest) {
			sound[blob] = info.ModTime().Before(when) || fileMatches(path, blob)
		}
	}
	return s.holdings(bundles, func(blob manifests.Blob) bool { return sound[blob] })
}

// holdings lists the sound blobs of the bundles, and warns of the damage that [Site.Status] cannot see.
func (s *Site) holdings(bundles Bundles, isSound func(manifests.Blob) bool) (*bundle.Holdings, []string) {
	holdings := &bundle.Holdings{}
	if fileMatches(s.Binary(), s.state.Binary.Blob) {
		holdings.Installer = s.state.Binary.Digest
		holdings.Spraycan = s.state.Binary.Version
	}
	isNewlyLost := func(blob manifests.Blob) bool { return !isSound(blob) && !s.isKnownLost(blob) }
	var warnings []string
	for _, b := range bundles {
		holdings.Add(b.Manifest, isSound)
		if err := b.damage(isNewlyLost); err != nil {
			warnings = append(warnings, err.Error())
		}
	}
	return holdings, warnings
}
