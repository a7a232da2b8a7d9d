package builder

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror"
)

// scanGalaxy warns of what the cached Galaxy roles of a lock fetch themselves, unless the lock has it.
func (b *Builder) scanGalaxy(lock *manifests.Lock) {
	for _, content := range lock.Find(manifests.KindGalaxy) {
		files, err := b.mirror.Unpack(content)
		if err != nil {
			if !errors.Is(err, mirror.ErrOffline) { // A build fetches it, and scans it then.
				b.log.Warnf("Galaxy's %s cannot be searched for images and URLs: %v", content.Name, err)
			}
			continue
		}
		// The rest of a collection is plugins and tests.
		if _, err := fs.Stat(files, "MANIFEST.json"); err == nil {
			if _, err := fs.Stat(files, "roles"); err != nil {
				continue
			}
			files, _ = fs.Sub(files, "roles") // the name is valid
		}
		for _, warning := range kubespray.Scan(files) {
			if !slices.ContainsFunc(lock.Artifacts, func(a manifests.Artifact) bool { return strings.Contains(warning, " "+a.Ref+", ") }) {
				b.log.Warnf("Galaxy's %s: %s", content.Name, warning)
			}
		}
	}
}
