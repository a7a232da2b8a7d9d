package versions

import (
	"fmt"
	"strings"

	"golang.org/x/mod/semver"
)

// maxDistance is far past any real upgrade, and keeps a made-up version from making a long list.
const maxDistance = 100

func withV(version string) string { return "v" + strings.TrimPrefix(version, "v") }

// Compare orders versions. What is no version, such as a commit, comes first.
func Compare(a, b string) int { return semver.Compare(withV(a), withV(b)) }

func split(version string) (major, minor int, ok bool) {
	if !strings.Contains(version, ".") { // a commit may be all digits
		return 0, 0, false
	}
	_, err := fmt.Sscanf(semver.MajorMinor(withV(version)), "v%d.%d", &major, &minor)
	return major, minor, err == nil
}

// Distance is the number of minor versions by which to is ahead. It is not known for a branch or
// commit, nor across major versions.
func Distance(from, to string) (distance int, known bool) {
	fromMajor, fromMinor, fromOK := split(from)
	toMajor, toMinor, toOK := split(to)
	if !fromOK || !toOK || fromMajor != toMajor {
		return 0, false
	}
	return toMinor - fromMinor, true
}

// Between returns the minor versions that an upgrade would skip, spelled as to is: "1.33", "1.34".
func Between(from, to string) (skipped []string) {
	distance, _ := Distance(from, to)
	_, first, _ := split(from)
	major, _, _ := strings.Cut(to, ".")
	for i := 1; i < min(distance, maxDistance); i++ {
		skipped = append(skipped, fmt.Sprintf("%s.%d", major, first+i))
	}
	return skipped
}
