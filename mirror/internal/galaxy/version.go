package galaxy

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/semver"
)

// anyVersion is the version of a collection whose galaxy.yml states none. It meets every range.
const anyVersion = "*"

// bound is one term of a range, such as ">=1.2.0".
type bound struct{ operator, version string }

type versionRange []bound

var boundPattern = regexp.MustCompile(`^(==?|!=|>=?|<=?)?\s*v?(\S+)$`)

func parseRange(written string) (versionRange, error) {
	var bounds versionRange
	for term := range strings.SplitSeq(cmp.Or(written, "*"), ",") {
		match := boundPattern.FindStringSubmatch(strings.TrimSpace(term))
		if match != nil && match[2] == "*" {
			continue
		}
		if match == nil || !semver.IsValid("v"+match[2]) {
			return nil, fmt.Errorf("version %q is not like 1.2.3, `>=1.2.0,<2.0.0` or `*`", written)
		}
		bounds = append(bounds, bound{cmp.Or(match[1], "="), match[2]})
	}
	return bounds, nil
}

func compareVersions(a, b string) int { return semver.Compare("v"+a, "v"+b) }

func isPrerelease(version string) bool { return semver.Prerelease("v"+version) != "" }

func (r versionRange) allows(version string) bool {
	return version == anyVersion || !slices.ContainsFunc(r, func(b bound) bool {
		order := compareVersions(version, b.version)
		if b.operator == "!=" {
			return order == 0
		}
		sign := map[int]string{-1: "<", 0: "=", 1: ">"}[order]
		return !strings.Contains(b.operator, sign)
	})
}

// pins reports whether the range names exactly this version.
func (r versionRange) pins(version string) bool {
	return len(r) == 1 && r[0].operator[0] == '=' && r.allows(version)
}

var looseParts = regexp.MustCompile(`\d+|[^\d.]+`)

// compareLoose orders the tags of a role as Python's LooseVersion does. Where that gives up, a
// leading "v" is ignored and a number is later than a word.
func compareLoose(a, b string) int {
	split := func(tag string) []string { return looseParts.FindAllString(strings.TrimPrefix(tag, "v"), -1) }
	isNumber := func(part string) bool { return part[0] >= '0' && part[0] <= '9' }
	return slices.CompareFunc(split(a), split(b), func(x, y string) int {
		switch {
		case isNumber(x) && isNumber(y):
			x = strings.TrimLeft(x, "0")
			y = strings.TrimLeft(y, "0")
			return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
		case isNumber(x):
			return 1
		case isNumber(y):
			return -1
		}
		return cmp.Compare(x, y)
	})
}
