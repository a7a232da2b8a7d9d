package site

import (
	"os"
	"time"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/manifests"
)

// Holdings returns what the site really has of its bundles, and warns of what is damaged. It reads
// only the blobs that were written to since an install last checked them.
func (s *Site) Holdings() (holdings *bundle.Holdings, warnings []string) {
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
			sound[blob] = info.ModTime().Before(when) || holds(path, blob)
		}
	}
	return s.holdings(bundles, func(blob manifests.Blob) bool { return sound[blob] })
}

func (s *Site) holdings(bundles Bundles, isSound func(manifests.Blob) bool) (holdings *bundle.Holdings, warnings []string) {
	holdings = &bundle.Holdings{}
	if holds(s.Binary(), s.state.Binary.Blob) {
		holdings.Installer = s.state.Binary.Digest
	}
	for _, b := range bundles {
		holdings.Add(b.Manifest, isSound)
		// Status names the rest.
		if err := b.damage(func(blob manifests.Blob) bool { return !isSound(blob) && !s.isKnownLost(blob) }); err != nil {
			warnings = append(warnings, err.Error())
		}
	}
	return holdings, warnings
}
