package addons

import (
	"embed"
	"io/fs"
	"path"

	"github.com/spraycan/spraycan/manifests"
)

// earlier has a directory for each release of spraycan, with those of its entries that the next one changed.
//
//go:embed earlier
var earlier embed.FS

// EntryFor returns an entry of the catalog as it was when a lock was written.
// A lock pins an addon's files, so it can be built again only with those.
func EntryFor(lock *manifests.Lock, name string) (fs.FS, error) {
	for _, release := range []struct {
		name        string
		isLockSoOld bool
	}{{"v0.1.0", lock.PredatesGaps()}, {"v0.2.0", lock.PredatesPlanner()}} {
		dir := path.Join("earlier", release.name, name)
		if _, err := fs.Stat(earlier, dir); err == nil && release.isLockSoOld {
			return fs.Sub(earlier, dir)
		}
	}
	return fs.Sub(Catalog(), name)
}
