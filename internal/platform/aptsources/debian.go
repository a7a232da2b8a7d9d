package aptsources

import (
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/manifests"
)

var codenames = map[string]string{
	"debian-11": "bullseye", "debian-12": "bookworm", "debian-13": "trixie", "debian-14": "forky",
	"ubuntu-20.04": "focal", "ubuntu-22.04": "jammy", "ubuntu-24.04": "noble", "ubuntu-26.04": "resolute",
}

// Codename returns the suite of a node's OS, such as "bookworm", or "" if it is not known.
func Codename(os string) string { return codenames[os] }

var debianSuite = regexp.MustCompile(`^(?:bullseye|bookworm|trixie|forky|(?:old)*stable|testing)(-updates|-security)?$`)

// Debian picks Debian's own archives from a machine's sources, and turns their suites into those
// of os, such as "debian-13". The results name no key, which stands for Debian's archive keyring.
func Debian(sources []manifests.Repo, os string) []manifests.Repo {
	var repos []manifests.Repo
	for _, source := range sources {
		// Vendors name their suites as Debian does, and have keys of their own.
		vendor := slices.ContainsFunc(source.Keys, func(key string) bool { return !strings.Contains(key, "/debian-archive-") })
		if vendor || !slices.Contains(source.Components, "main") || !strings.HasPrefix(os, "debian-") || Codename(os) == "" {
			continue
		}
		components := slices.DeleteFunc(slices.Clone(source.Components), func(component string) bool {
			return component == "non-free-firmware" && os == "debian-11" // which predates it
		})
		for _, suite := range source.Suites {
			// Those that put their key among apt's own mostly have one suite for every distribution.
			generic := suite == "stable" && len(source.Keys) == 0 && !strings.Contains(source.URL, "debian")
			if match := debianSuite.FindStringSubmatch(suite); match != nil && !generic {
				repos = merge(repos, manifests.Repo{URL: source.URL, Suites: []string{Codename(os) + match[1]}, Components: components})
			}
		}
	}
	return repos
}
