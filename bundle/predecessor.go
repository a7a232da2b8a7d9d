package bundle

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/manifests"
)

const (
	kindAddon manifests.Kind = "addon"
	kindIndex manifests.Kind = "index"

	// A layer's old version may be any of maxOldLayers whose size differs by no more than a factor.
	maxOldLayers  = 4
	maxSizeFactor = 4
)

// namedFiles returns the blobs that a patch may be made for. It leaves out what is too small
// to gain from one. A layer is there once for each image that has it.
func (m *Manifest) namedFiles() []File {
	var files []File
	seen := map[manifests.Blob]bool{}
	add := func(file File) {
		if !seen[file.Blob] && file.Size >= minCompressible {
			files = append(files, file)
		}
		seen[file.Blob] = true
	}
	for _, a := range m.Lock.Artifacts {
		if !a.Kind.Info().Layered {
			add(File{a.Kind, a.Ref, a.Name, a.Version, a.Platforms, a.Blob})
			continue
		}
		for _, part := range a.Parts {
			if !part.Manifest && !part.Attached && part.Size >= minCompressible {
				files = append(files, File{Kind: a.Kind, Ref: a.Ref, Blob: part.Blob})
			}
		}
	}
	for _, addon := range m.Lock.Addons {
		add(File{Kind: kindAddon, Ref: addon.Name, Name: addon.Name, Blob: addon.Blob})
	}
	for _, path := range slices.Sorted(maps.Keys(m.Paths)) {
		add(File{Kind: kindIndex, Ref: path, Blob: m.Paths[path]})
	}
	return files
}

// Predecessors maps each blob of m that is not held to the held version of the same file, if there is one.
// For a layer it gives several, as only their content tells which one it is.
func (h *Holdings) Predecessors(m *Manifest) map[manifests.Blob][]File {
	families := map[string][]File{}
	for _, file := range slices.Backward(h.Files) { // Of equals the last installed wins, as prune frees the others.
		if h.Has(file.Blob) && file.Valid() {
			families[file.family()] = append(families[file.family()], file)
		}
	}
	files := m.namedFiles()
	current := map[manifests.Blob]bool{}
	for _, file := range files {
		current[file.Blob] = true
	}
	found := map[manifests.Blob][]File{}
	for _, file := range files {
		candidates := families[file.family()]
		if len(candidates) == 0 || h.Has(file.Blob) || found[file.Blob] != nil {
			continue
		}
		old := []File{slices.MaxFunc(candidates, file.compareNearness)}
		if file.Kind.Info().Layered {
			old = file.oldLayers(candidates, current)
		}
		if len(old) > 0 {
			found[file.Blob] = old
		}
	}
	return found
}

// oldLayers returns layers of about f's size, from the nearest version that has any which are no longer current.
func (f File) oldLayers(held []File, current map[manifests.Blob]bool) []File {
	factor := func(other File) float64 {
		ratio := float64(other.Size) / float64(f.Size)
		return max(ratio, 1/ratio)
	}
	layers := slices.DeleteFunc(slices.Clone(held), func(other File) bool {
		return current[other.Blob] || factor(other) > maxSizeFactor
	})
	if len(layers) == 0 {
		return nil
	}
	nearest := slices.MaxFunc(layers, f.compareNearness)
	layers = slices.DeleteFunc(layers, func(other File) bool { return other.Ref != nearest.Ref })
	slices.SortStableFunc(layers, func(a, b File) int { return cmp.Compare(factor(a), factor(b)) })
	return layers[:min(len(layers), maxOldLayers)]
}

// versionPattern also takes commits and digests, and the tail of "1.2.3-rc.1".
var versionPattern = regexp.MustCompile(`[0-9a-f]{12,}|\d+(\.\d+)*(-(alpha|beta|rc)\.?\d*)?`)

// family is what all versions of a file have in common.
func (f File) family() string {
	switch {
	case f.Kind.Info().OnlyName != "":
		return string(f.Kind)
	case f.Kind.Info().Layered:
		image, _ := layout.ParseImage(f.Ref) // Those that do not parse are one family.
		return string(f.Kind) + " " + image.Name()
	case f.Name != "" && !f.Kind.Info().PlainFile:
		return string(f.Kind) + " " + f.Name + " " + strings.Join(f.Platforms, " ")
	}
	return string(f.Kind) + " " + versionPattern.ReplaceAllString(f.Ref, "*")
}

// compareNearness favours the ref that begins as f's does for longest, and then the highest version.
func (f File) compareNearness(a, b File) int {
	shared := func(other File) (n int) {
		for n < min(len(f.Ref), len(other.Ref)) && f.Ref[n] == other.Ref[n] {
			n++
		}
		return len(strings.TrimRight(f.Ref[:n], "0123456789"))
	}
	numbers := func(other File) []string { return numberPattern.FindAllString(other.Ref, -1) }
	byValue := func(x, y string) int { return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y)) }
	return cmp.Or(cmp.Compare(shared(a), shared(b)), slices.CompareFunc(numbers(a), numbers(b), byValue))
}

var numberPattern = regexp.MustCompile(`\d+`)
