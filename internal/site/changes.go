package site

import (
	"fmt"
	"slices"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/bundle/attachment"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/ui"
)

// warnOfNewIndexKey warns if m takes the place of the same lock under another key.
func (bs Bundles) warnOfNewIndexKey(m *bundle.Manifest, log *ui.Log) {
	replaced := bs.Get(m.ID())
	if replaced == nil {
		return
	}
	differs := func(path string) bool { return replaced.Paths[path] != m.Paths[path] }
	if differs(layout.AptKey) || differs(layout.RPMKey) {
		log.Warnf("the package indexes of %s now have another key; apt on its nodes refuses them "+
			"until the next deploy, scale or upgrade gives them that key", m.ID())
	}
}

// warnOfNewShortPaths warns of each URL and tag whose short path changes when m is installed after bs.
func (bs Bundles) warnOfNewShortPaths(m *bundle.Manifest, log *ui.Log) {
	var differences []string
	for key, blob := range m.Files {
		if b := bs.lastWithFile(key); b != nil && b.Files[key] != blob {
			differences = append(differences, fmt.Sprintf("%s differs from that of %s", key, b.ID()))
		}
	}
	for name, repository := range m.Images {
		for tag, digest := range repository.Tags {
			b := bs.lastWithTag(name, tag)
			if b != nil && b.Images[name].Tags[tag] != digest && !attachment.IsList(tag) { // Lists are merged.
				differences = append(differences, fmt.Sprintf("%s:%s differs from that of %s", name, tag, b.ID()))
			}
		}
	}
	slices.Sort(differences)
	for _, difference := range differences {
		log.Warnf("%s; the short paths now give that of %s, and each bundle's own paths keep theirs",
			difference, m.ID())
	}
}
