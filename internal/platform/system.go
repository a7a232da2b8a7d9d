package platform

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/text"
)

// System is a distribution at one version.
type System struct {
	Distribution
	Version string
}

// Lookup returns the system of a name as [NormalizeOS] spells it, such as "ubuntu-24.04".
// For any other name, the Distribution is zero.
func Lookup(os string) System {
	name, version, _ := strings.Cut(os, "-")
	for _, distribution := range distributions {
		if distribution.Name == name {
			return System{distribution, version}
		}
	}
	return System{Version: version}
}

// Major returns the first number of the version.
func (s System) Major() string { return major(s.Version) }

func major(version string) string {
	number, _, _ := strings.Cut(version, ".")
	return number
}

// Release returns what the table has for the version, or else for its major version. It may be zero.
func (s System) Release() Release {
	for _, version := range []string{s.Version, s.Major()} {
		for _, release := range s.Releases {
			if release.Version == version {
				return release
			}
		}
	}
	return Release{}
}

// OldGlibc returns the version of the system's C library if that is known to be older than 2.34, or "".
// A release that the table lacks, such as ubuntu-20.10, counts as the listed one of its major version.
func (s System) OldGlibc() string {
	for _, release := range s.Releases {
		if major(release.Version) == s.Major() {
			return release.Glibc
		}
	}
	return ""
}

// BaseImage returns the reference of the system's official container image, or "" if it has none.
func (s System) BaseImage() string {
	minor := s.Version
	if minor == s.Major() {
		minor = "latest"
	}
	return strings.NewReplacer("{version}", s.Version, "{major}", s.Major(), "{minor}", minor).Replace(s.ImagePattern)
}

// HasDefaultRepos reports whether the table says where the system's packages come from.
func (s System) HasDefaultRepos() bool {
	release := s.Release()
	if s.Archive != nil {
		return release.Codename != "" && !release.Retired
	}
	return s.Mirror != nil && len(release.Fingerprints) > 0
}

var osPattern = regexp.MustCompile(`^([a-z]+)[-_ ]?(\d+(?:\.\d+)?)$`)

// NormalizeOS turns a system as people write it, such as "AlmaLinux 9", into its one spelling, "alma-9".
func NormalizeOS(os string) (string, error) {
	if system, arch, found := strings.Cut(os, "/"); found {
		return "", fmt.Errorf("os %q has an architecture in it; write {os: %s, arch: %s}", os, system, arch)
	}
	match := osPattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(os)))
	if match == nil {
		const examples = "debian-12, ubuntu-24.04 or rocky-9"
		return "", fmt.Errorf("os %q is not a distribution and version, such as %s", os, examples)
	}
	name := match[1]
	version := match[2]
	found := slices.IndexFunc(distributions, func(d Distribution) bool {
		return d.Name == name || slices.Contains(d.Aliases, name)
	})
	if found < 0 {
		known := distributionNames()
		hint := text.DidYouMean(name, known)
		return "", fmt.Errorf("os %q: the distributions are %s%s", os, strings.Join(known, ", "), hint)
	}
	distribution := distributions[found]
	for _, release := range distribution.Releases {
		if version == strings.ReplaceAll(release.Version, ".", "") { // as in ubuntu2404
			version = release.Version
		}
	}
	if distribution.Numbering == MinorRequired && version == major(version) {
		example := distribution.Name + "-" + version + ".04"
		return "", fmt.Errorf("os %q: give %s's whole version, such as %s", os, distribution.AnsibleName, example)
	}
	if distribution.Numbering == MinorDropped {
		version = major(version)
	}
	return distribution.Name + "-" + version, nil
}

func distributionNames() []string {
	var names []string
	for _, distribution := range distributions {
		names = append(names, distribution.Name)
	}
	slices.Sort(names)
	return names
}

// FromOSRelease turns "<ID>-<VERSION_ID>" of /etc/os-release into spraycan's name, if the table has the ID.
func FromOSRelease(os string) string {
	for _, distribution := range distributions {
		if version, ok := strings.CutPrefix(os, distribution.OSReleaseID+"-"); ok {
			return distribution.Name + "-" + version
		}
	}
	return os
}
