package site

import (
	"os"
	"time"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/manifests"
)

// Holdings returns what the site really has of its bundles, and warns of what is damaged. It reads
// the blobs that were written to since an install last checked them, or all if thorough is set.
func (s *Site) Holdings(thorough bool) (holdings *bundle.Holdings, warnings []string) {
	bundles, _ := s.Bundles() // one that cannot be read holds nothing, and Status names it
	checked := map[manifests.Blob]time.Time{}
	for _, b := range bundles {
		for _, blob := range b.Blobs() {
			checked[blob] = b.Installed
		}
	}
	sound := map[manifests.Blob]bool{}
	for blob, when := range checked {
		path := s.Store().Path(blob.Digest)
		if info, err := os.Stat(path); err == nil && info.Size() == blob.Size {
			sound[blob] = !thorough && info.ModTime().Before(when) || holds(path, blob)
		}
	}
	holdings = &bundle.Holdings{}
	if holds(s.Binary(), s.state.Binary.Blob) {
		holdings.Installer = s.state.Binary.Digest
	}
	for _, b := range bundles {
		holdings.Add(b.Manifest, func(blob manifests.Blob) bool { return sound[blob] })
		// Status names what is gone, or has another size.
		if err := b.damage(func(blob manifests.Blob) bool { return !sound[blob] && s.Store().Has(blob) }); err != nil {
			warnings = append(warnings, err.Error())
		}
	}
	return holdings, warnings
}
