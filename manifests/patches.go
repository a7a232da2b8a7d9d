package manifests

import "strings"

// Patches names the patches that were applied to a source, each with its digest.
func (a Artifact) Patches() (patches []string) {
	for line := range strings.Lines(a.Metadata) {
		if patch, ok := strings.CutPrefix(line, "patch "); ok && a.Kind == KindSource {
			patches = append(patches, strings.TrimSpace(patch))
		}
	}
	return patches
}
