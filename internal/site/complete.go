package site

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/manifests"
)

// maxListed keeps the advice on the screen when a whole base is missing.
const maxListed = 200

// checkComplete refuses a bundle that needs a blob which neither it nor the site has.
func (g *staging) checkComplete(m *bundle.Manifest) error {
	carried := m.Carried()
	reasons := map[manifests.Blob]string{}
	var bases []manifests.Blob
	for blob := range g.lacking {
		bases = append(bases, carried[blob].Bases()...)
	}
	// A base that the bundle carries is judged as its own content.
	lackingBases := g.site.lacking(slices.DeleteFunc(bases, func(base manifests.Blob) bool {
		_, isCarried := carried[base]
		return isCarried
	}))
	for blob := range g.lacking {
		entry, ok := carried[blob]
		if !ok {
			reasons[blob] = "is incomplete: " + g.site.describeLack(blob)
		}
		for _, base := range entry.Bases() {
			if lackingBases[base] {
				reasons[blob] = "is a patch on an older version: " + g.site.describeLack(base)
			}
		}
	}
	lines := nameOwners(m, reasons)
	if g.site.isNew() && !g.site.canMakeBinary(m) {
		lines = append(lines, "the spraycan binary is not in it")
	}
	if len(lines) == 0 {
		return nil
	}
	if len(lines) > maxListed {
		lines = append(lines[:maxListed], fmt.Sprintf("and %d more", len(lines)-maxListed))
	}
	heading := fault.Missing.Errorf("%s needs content that is neither in it nor in the site:", m.Describe())
	problems := []error{heading}
	for _, line := range lines {
		problems = append(problems, errors.New("  "+line))
	}
	return errors.Join(append(problems, g.site.adviseOnBase(m))...)
}

func (s *Site) describeLack(blob manifests.Blob) string {
	if _, present := s.Store().Stat(blob.Digest); present {
		return "the site's " + blob.Digest + " is damaged"
	}
	return "the site lacks " + blob.Digest
}

// nameOwners returns a line for each artifact, addon or index that a blob with a reason belongs to.
func nameOwners(m *bundle.Manifest, reasons map[manifests.Blob]string) (lines []string) {
	named := map[manifests.Blob]bool{}
	name := func(owner string, blobs ...manifests.Blob) {
		for _, blob := range blobs {
			if reasons[blob] != "" {
				lines = append(lines, owner+" "+reasons[blob])
				named[blob] = true
				return
			}
		}
	}
	for _, artifact := range m.Lock.Artifacts {
		name(artifact.Ref, artifact.Blobs()...)
	}
	for _, addon := range m.Lock.Addons {
		name("the addon "+addon.Name, addon.Blob)
	}
	for _, table := range []map[string]manifests.Blob{m.Files, m.Paths} {
		for _, path := range slices.Sorted(maps.Keys(table)) {
			if !named[table[path]] {
				name(path, table[path])
			}
		}
	}
	return slices.Compact(lines)
}

func (s *Site) adviseOnBase(m *bundle.Manifest) error {
	switch {
	case m.Base == nil:
		return errors.New("install a full bundle")
	case s.isNew():
		return fmt.Errorf("install %s first, or a full bundle", m.Base)
	}
	return fmt.Errorf("install %s first, which also repairs it; or %s", m.Base, deltaRemedy)
}
