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
	pattern := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(e.Ref, "")), `\*`, ".*") + "$")
	if pattern.MatchString(need.Ref) {
		return true
	}
	image, err := layout.ParseImage(need.Ref)
	return need.Kind == KindImage && err == nil && pattern.MatchString(image.String())
}

// IsExternal reports whether a file, image or chart is already inside the gap.
func (p Policy) IsExternal(need Need) bool {
	name := need.Ref
	if image, err := layout.ParseImage(name); need.Kind == KindImage && err == nil {
		name = image.Name()
	}
	if chart, err := ParseChart(name); need.Kind == KindChart && err == nil {
		name = strings.TrimPrefix(chart.Repo, ociScheme) + "/" + chart.Name
	}
	return slices.ContainsFunc(p.External, func(prefix string) bool { return layout.Under(name, prefix) })
}

// Apply returns the platforms for which a need is still carried, and whether it lost any.
func (e Exclusion) Apply(need Need) (rest []string, excluded bool) {
	if !e.Matches(need) {
		return need.Platforms, false
	}
	if e.Arch == "" {
		return nil, true
	}
	rest = slices.DeleteFunc(slices.Clone(need.Platforms), func(platform string) bool { return strings.HasSuffix(platform, "/"+e.Arch) })
	return rest, len(rest) < len(need.Platforms)
}
