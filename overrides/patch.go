package overrides

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/manifests"
)

// patchID tells one edit of a file from another.
type patchID struct{ file, why string }

// patch edits a copy of one of kubespray's files, once. It fails if the edit changes nothing.
func (h *host) patch(file, why string, edit func(content string) string) {
	id := patchID{file, why}
	if slices.Contains(h.patches, id) {
		return
	}
	content, edited := h.patched[file]
	var err error
	if !edited {
		content, err = fs.ReadFile(h.Tree, file)
	}
	changed := edit(string(content))
	if err != nil || changed == string(content) {
		h.fail(fault.Usage.Errorf("kubespray's %s has to be patched %s, "+
			"and the patch does not fit this release; make the change with kubespray.patches", file, why))
		return
	}
	h.patches = append(h.patches, id)
	h.patched[file] = []byte(changed)
	h.warnf("%s is patched %s, so run the copy of kubespray that `deploy` or `overrides --dir` makes", file, why)
}

// renameLiterals puts the site before the images that templates spell out, for Docker.
func (h *host) renameLiterals() {
	for _, literal := range h.report.Plan.Literals {
		if !h.report.Lists(manifests.Need{Kind: manifests.KindImage, Ref: literal.Ref}) {
			continue
		}
		h.set("spraycan_images", h.imagePrefix())
		h.patch(literal.File, "to pull "+literal.Ref+" from the site", func(content string) string {
			return strings.ReplaceAll(content, literal.Text, "{{ spraycan_images }}"+literal.Text)
		})
	}
}
