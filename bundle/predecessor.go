package bundle

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/manifests"
)

const (
	kindAddon manifests.Kind = "addon"
	kindIndex manifests.Kind = "index"
)

// namedFiles returns the blobs that a patch may be made for. It leaves out images and charts,
// whose blobs are gzip streams that share nothing, and what is too small to gain from a patch.
func (m *Manifest) namedFiles() []File {
	var files []File
	seen := map[manifests.Blob]bool{}
	add := func(file File) {
		if !seen[file.Blob] && file.Size >= minCompressible && !file.Kind.Info().Compressed {
			files = append(files, file)
		}
		seen[file.Blob] = true
	}
	for _, a := range m.Lock.Artifacts {
		add(File{a.Kind, a.Ref, a.Name, a.Version, a.Platforms, a.Blob})
	}
	for _, addon := range m.Lock.Addons {
		add(File{Kind: kindAddon, Ref: addon.Name, Name: addon.Name, Blob: addon.Blob})
	}
	for _, path := range slices.Sorted(maps.Keys(m.Paths)) {
		add(File{Kind: kindIndex, Ref: path, Blob: m.Paths[path]})
	}
	return files
}

// Predecessors maps each blob of m that is not held to a held version of the same file, if there is one.
func (h *Holdings) Predecessors(m *Manifest) map[manifests.Blob]File {
	families := map[string][]File{}
	for _, file := range slices.Backward(h.Files) { // Of equals the last installed wins, as prune frees the others.
		if h.Has(file.Blob) && file.Valid() {
			families[file.family()] = append(families[file.family()], file)
		}
	}
	found := map[manifests.Blob]File{}
	for _, file := range m.namedFiles() {
		if candidates := families[file.family()]; len(candidates) > 0 && !h.Has(file.Blob) {
			found[file.Blob] = slices.MaxFunc(candidates, file.compareNearness)
		}
	}
	return found
}

// versionPattern also takes commits and digests, and the tail of "1.2.3-rc.1".
var versionPattern = regexp.MustCompile(`[0-9a-f]{12,}|\d+(\.\d+)*(-(alpha|beta|rc)\.?\d*)?`)

// family is what all versions of a file have in common.
func (f File) family() string {
	switch {
	case f.Kind.Info().OnlyName != "":
		return string(f.Kind)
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
