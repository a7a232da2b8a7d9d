package layout

import (
	"strconv"
	"strings"
)

// BundleID returns the ID of a bundle, such as "prod/3".
func BundleID(name string, sequence int) string { return name + "/" + strconv.Itoa(sequence) }

// ParseBundleID splits an ID such as "prod/3". It reports false for any other text.
func ParseBundleID(id string) (name string, sequence int, ok bool) {
	name, number, _ := strings.Cut(id, "/")
	parsed, err := strconv.ParseUint(number, 10, strconv.IntSize-1)
	if name == "" || err != nil {
		return "", 0, false
	}
	return name, int(parsed), true
}

// BundlePath returns the path at which a site serves a bundle, "/bundles/prod/3", with any further
// segments after it. The segments are joined as they are, and are not cleaned.
func BundlePath(id string, segments ...string) string {
	return strings.Join(append([]string{"", BundlesDir, id}, segments...), "/")
}

// CutBundlePath undoes [BundlePath]. The rest is empty for the path of the bundle itself.
func CutBundlePath(path string) (id, rest string, ok bool) {
	below, ok := strings.CutPrefix(path, "/"+BundlesDir+"/")
	if !ok {
		return "", "", false
	}
	name, below, _ := strings.Cut(below, "/")
	sequence, rest, _ := strings.Cut(below, "/")
	id = name + "/" + sequence
	if _, _, ok := ParseBundleID(id); !ok {
		return "", "", false
	}
	return id, rest, true
}
