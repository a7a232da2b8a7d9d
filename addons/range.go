package addons

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// Range is a constraint on versions as Helm writes it, such as ">=1.31 <=1.36". A comparison looks at
// as many numbers as it has itself, so 1.36.2 is within that. The empty range allows everything.
type Range string

var leadingNumbers = regexp.MustCompile(`^v?\d+(\.\d+){0,2}`)

// Allows reports whether a version is in the range. A vendor's suffix, as in "v1.34.3-gke.1", does not count.
func (r Range) Allows(version string) bool {
	constraints, err := r.parse()
	if err != nil {
		return false
	}
	parsed, err := semver.NewVersion(cmp.Or(leadingNumbers.FindString(version), "0"))
	return err == nil && constraints.Check(parsed)
}

// HasUpperBound reports whether some version is too new for the range.
func (r Range) HasUpperBound() bool { return !r.Allows("99999.0.0") }

// Helm's syntax lacks "==" and stray commas, which earlier versions took.
var respell = strings.NewReplacer("==", "=", ",", " ")

func (r Range) parse() (*semver.Constraints, error) {
	constraints, err := semver.NewConstraint(cmp.Or(strings.TrimSpace(respell.Replace(string(r))), "*"))
	if err != nil {
		return nil, fmt.Errorf(`kubernetes: %q is not a range of versions, such as ">=1.31 <=1.36"`, string(r))
	}
	return constraints, nil
}
