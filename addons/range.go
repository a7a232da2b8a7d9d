package addons

import (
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
	have := append(numbers(version), 0, 0, 0)
	return err == nil && !slices.ContainsFunc(comparisons, func(c comparison) bool {
		sign := "<=>"[slices.Compare(have[:len(c.version)], c.version)+1]
		return strings.IndexByte(c.operator, sign) < 0
	})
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
		if rest = rest[len(match[0]):]; match[1] == "" {
			match[1] = "="
		}
		comparisons = append(comparisons, comparison{match[1], numbers(match[2])})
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
