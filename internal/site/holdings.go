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
		damaged := map[manifests.Blob]bool{}
		holdings.Add(b.Manifest, func(blob manifests.Blob) bool {
			whole, present := sound[blob]
			if present && !whole {
				damaged[blob] = true
			}
			return whole
		})
		if len(damaged) > 0 {
			warnings = append(warnings, "the store has damaged blobs of "+b.ID()+b.casualties(damaged)+"; "+b.remedy())
		}
	}
	return holdings, warnings
}

const deltaRemedy = "take the output of `spraycan status --json --verify` to the connected side, and build with --since that file"

// remedy says how to get back what the store has lost of a bundle.
func (b *Bundle) remedy() string {
	if b.Base == nil {
		return "install it again to repair it"
	}
	return "install " + b.Base.String() + " and then it again to repair it, or " + deltaRemedy
}
