package ui

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/spraycan/spraycan/manifests"
)

// Platforms lists platforms for a table, without the "linux/" that they share: "amd64,arm64".
func Platforms(platforms []string) string {
	return strings.ReplaceAll(strings.Join(platforms, ","), "linux/", "")
}

// Counts has the number of artifacts of each kind.
type Counts map[manifests.Kind]int

// CountKinds counts the artifacts of a lock.
func CountKinds(lock *manifests.Lock) Counts {
	counts := Counts{}
	for _, artifact := range lock.Artifacts {
		counts[artifact.Kind]++
	}
	return counts
}

// String gives a line such as "9 files, 14 images, kubespray".
func (c Counts) String() string {
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(c)) {
		info := kind.Info()
		parts = append(parts, cmp.Or(info.OnlyName, english.Plural(c[kind], info.Noun, "")))
	}
	return cmp.Or(strings.Join(parts, ", "), "nothing")
}
