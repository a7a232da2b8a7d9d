package manifests

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/sorted"
)

// Policy holds the only ways to leave something out of a bundle, or to let it differ.
type Policy struct {
	Exclude []Exclusion `yaml:"exclude" json:"exclude,omitempty"`
	// External lists hosts, each with an optional path, that are already inside the gap.
	External []string `yaml:"external" json:"external,omitempty"`
	// Replaces lists earlier mirrors inside the gap, in the same form. The site takes their place.
	Replaces []string     `yaml:"replaces" json:"replaces,omitempty"`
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
	return isUnderAny(need.Reference().Location, p.External)
}

// IsReplaced reports whether a URL or an image's name is on a replaced mirror, and not left there as external.
func (p Policy) IsReplaced(location string) bool {
	return isUnderAny(location, p.Replaces) && !isUnderAny(location, p.External)
}

// Successor returns which of some repositories takes the place of one on a replaced mirror, or "". A mirror
// drops an image's registry or puts a path before it, so the longest end that the names share decides.
func (p Policy) Successor(old string, repositories []string) string {
	if !p.IsReplaced(old) {
		return ""
	}
	_, path, _ := strings.Cut(old, "/")
	for ; path != ""; _, path, _ = strings.Cut(path, "/") {
		var found []string
		for _, name := range repositories {
			_, withoutRegistry, _ := strings.Cut(name, "/")
			if (name == path || withoutRegistry == path) && !p.IsReplaced(name) {
				found = append(found, name)
			}
		}
		switch found = sorted.Set(found); len(found) {
		case 0:
		case 1:
			return found[0]
		default:
			return "" // Either may be the wrong image.
		}
	}
	return ""
}

func isUnderAny(location string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return layout.Under(location, prefix) })
}

var locationForm = regexp.MustCompile(`^([\w.-]+|\[[0-9a-fA-F:.]+\])(:\d+)?(/[\w.~%+-]+)*$`)

// IsLocation reports whether a text is a host, with an optional port and path.
func IsLocation(text string) bool { return locationForm.MatchString(text) }

// normalizeLocation takes the scheme and the last slash off a location.
func normalizeLocation(written string) (string, error) {
	location := strings.TrimRight(schemePrefix.ReplaceAllString(strings.TrimSpace(written), ""), "/")
	if !IsLocation(location) {
		return "", errors.New("write one host with an optional port and path, such as mirror.corp.example:5000")
	}
	return location, nil
}

var schemePrefix = regexp.MustCompile(`(?i)^(https?|oci)://`)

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
