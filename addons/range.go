package addons

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Range is comparisons that all have to hold, such as ">=1.31 <=1.36". Each looks at as many
// numbers as it has itself, so 1.36.2 is within that. The empty range allows everything.
type Range string

var (
	comparisonPattern = regexp.MustCompile(`^[\s,]*(>=|<=|>|<|==?|)\s*v?(\d{1,4}(?:\.\d{1,4}){1,2})(?:[\s,]+|$)`)
	leadingNumbers    = regexp.MustCompile(`^v?\d+(\.\d+)*`)
)

type comparison struct {
	operator string
	version  []int
}

// Allows reports whether a version such as "v1.34.3+k3s1" is in the range.
func (r Range) Allows(version string) bool {
	comparisons, err := r.parse()
	padded := append(numbers(version), 0, 0, 0)
	return err == nil && !slices.ContainsFunc(comparisons, func(c comparison) bool { return !c.holds(padded) })
}

// holds reports whether a version of at least three numbers meets the comparison.
func (c comparison) holds(version []int) bool {
	switch slices.Compare(version[:len(c.version)], c.version) {
	case -1:
		return strings.Contains(c.operator, "<")
	case 1:
		return strings.Contains(c.operator, ">")
	}
	return strings.Contains(c.operator, "=")
}

// HasUpperBound reports whether some version is too new for the range.
func (r Range) HasUpperBound() bool {
	comparisons, _ := r.parse() // Load has checked it.
	return slices.ContainsFunc(comparisons, func(c comparison) bool { return !strings.Contains(c.operator, ">") })
}

func (r Range) parse() (comparisons []comparison, err error) {
	for rest := strings.TrimSpace(string(r)); rest != ""; {
		match := comparisonPattern.FindStringSubmatch(rest)
		if match == nil {
			return nil, fmt.Errorf(`kubernetes: %q is not a range of versions, such as ">=1.31 <=1.36"`, string(r))
		}
		rest = rest[len(match[0]):]
		comparisons = append(comparisons, comparison{cmp.Or(match[1], "="), numbers(match[2])})
	}
	return comparisons, nil
}

func numbers(version string) (parts []int) {
	for part := range strings.SplitSeq(strings.TrimPrefix(leadingNumbers.FindString(version), "v"), ".") {
		n, _ := strconv.Atoi(part) // What is no version counts as 0.
		parts = append(parts, n)
	}
	return parts
}
