package kubespray

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/ref"
	"github.com/spraycan/spraycan/manifests"
)

// Scan warns of each image and URL in tasks and templates that no rule covers. The root of
// fsys is a kubespray tree, a Galaxy role or a collection. [Cluster.Plan] scans its own tree.
func Scan(fsys fs.FS) []string {
	if tree, err := Open(fsys); err == nil {
		return tree.uncovered()
	}
	// Nothing evaluates such a role, so what its defaults name counts too.
	return warningsOf(findMentions(fsys, ".", true))
}

// Spelled returns the images and URLs that a script, playbook or template writes out in full.
func Spelled(content string) (needs []manifests.Need) {
	for _, m := range mentionsIn(content) {
		if !strings.Contains(m.text, "{{") && !strings.Contains(m.text, "$") && !strings.HasSuffix(m.text, ":") {
			needs = append(needs, manifests.Need{Kind: m.kind, Ref: m.text})
		}
	}
	return needs
}

func (t *Tree) uncovered() []string {
	downloads := t.definition("downloads").Value
	var inLoop []string
	for _, name := range keysOf(downloads) {
		entry := fields{dict: downloads}
		inLoop = append(inLoop, tidy(entry.text(name, "repo")+":"+entry.text(name, "tag")), tidy(entry.text(name, "url")))
	}
	return warningsOf(slices.DeleteFunc(slices.Clone(t.mentions()), func(m mention) bool {
		return slices.Contains(inLoop, m.spelling) || slices.ContainsFunc(t.rules, func(r rule) bool { return r.covers(m) })
	}))
}

// warningsOf warns once of each thing that a role names.
func warningsOf(mentions []mention) (warnings []string) {
	seen := map[[2]string]bool{}
	for _, m := range mentions {
		if seen[[2]string{m.role, m.spelling}] {
			continue
		}
		seen[[2]string{m.role, m.spelling}] = true
		name := ref.WithoutCredentials(m.spelling)
		switch m.kind {
		case manifests.KindImage:
			warnings = append(warnings, fmt.Sprintf(
				"%s:%d names the image %s, which no rule plans; if your cluster runs it, add it under extra.images", m.file, m.line, name))
		case manifests.KindFile:
			warnings = append(warnings, fmt.Sprintf(
				"%s:%d names the URL %s, which no rule plans; if it is fetched, add it under extra.files and point the role at the site", m.file, m.line, name))
		default:
			warnings = append(warnings, fmt.Sprintf("%s cannot be searched for images and URLs: %s", m.file, name))
		}
	}
	return warnings
}
