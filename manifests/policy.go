package manifests

import (
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/layout"
)

// Policy holds the only ways to leave something out of a bundle, or to let it differ.
type Policy struct {
	Exclude []Exclusion `yaml:"exclude" json:"exclude,omitempty"`
	// External lists hosts, each with an optional path, that are already inside the gap.
	External []string     `yaml:"external" json:"external,omitempty"`
	Accept   []Acceptance `yaml:"accept" json:"accept,omitempty"`
	Waive    []Waiver     `yaml:"waive" json:"waive,omitzero"`
}

// Exclusion leaves out the artifacts that match Ref, in which "*" stands for any text.
type Exclusion struct {
	Ref string `yaml:"ref" json:"ref"`
	// Arch, if set, leaves them out only for that architecture.
	Arch   string `yaml:"arch" json:"arch,omitempty"`
	Reason string `yaml:"reason" json:"reason"`
}

// Acceptance replaces the checksum that a file is expected to have.
type Acceptance struct {
	Ref      string `yaml:"ref" json:"ref"`
	Checksum string `yaml:"checksum" json:"checksum"`
	Reason   string `yaml:"reason" json:"reason"`
}

// Matches reports whether the exclusion covers a need. An image matches as it is spelled, and
// by its full name.
func (e Exclusion) Matches(need Need) bool {
	literal := regexp.QuoteMeta(strings.ToValidUTF8(e.Ref, ""))
	pattern := regexp.MustCompile("^" + strings.ReplaceAll(literal, `\*`, ".*") + "$")
	return pattern.MatchString(need.Ref) || pattern.MatchString(need.Reference().Full)
}

// IsExternal reports whether a file, image or chart is already inside the gap.
func (p Policy) IsExternal(need Need) bool {
	location := need.Reference().Location
	return slices.ContainsFunc(p.External, func(prefix string) bool { return layout.Under(location, prefix) })
}

// Apply returns the platforms for which a need is still carried, and whether it lost any.
func (e Exclusion) Apply(need Need) (rest []string, excluded bool) {
	if !e.Matches(need) {
		return need.Platforms, false
	}
	if e.Arch == "" {
		return nil, true
	}
	rest = slices.DeleteFunc(slices.Clone(need.Platforms), func(platform string) bool {
		return strings.HasSuffix(platform, "/"+e.Arch)
	})
	return rest, len(rest) < len(need.Platforms)
}
