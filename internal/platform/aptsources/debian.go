package aptsources

import (
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/manifests"
)

var debianSuite = regexp.MustCompile(`^(?:` + debianCodenames() + `|(?:old)*stable|testing)(-updates|-security)?$`)

// debianCodenames returns a pattern for the releases that Debian's mirrors have.
func debianCodenames() string {
	var codenames []string
	for _, release := range platform.Lookup("debian").Releases {
		if !release.Retired {
			codenames = append(codenames, release.Codename)
		}
	}
	return strings.Join(codenames, "|")
}

// Serves reports whether the default repositories of a system come from a machine's own sources.
func Serves(system platform.System) bool { return system.Archive != nil && system.Archive.FromBuilder }

// Debian picks Debian's own archives from a machine's sources, and turns their suites into those
// of os, such as "debian-13". The results name no key, which stands for Debian's archive keyring.
func Debian(sources []manifests.Repo, os string) []manifests.Repo {
	system := platform.Lookup(os)
	if !Serves(system) || !system.HasDefaultRepos() {
		return nil
	}
	var repos []manifests.Repo
	for _, source := range sources {
		// Vendors name their suites as Debian does, and have keys of their own.
		vendor := slices.ContainsFunc(source.Keys, func(key string) bool {
			return !strings.Contains(key, "/debian-archive-")
		})
		if vendor || !slices.Contains(source.Components, "main") {
			continue
		}
		components := slices.DeleteFunc(slices.Clone(source.Components), func(component string) bool {
			return component == "non-free-firmware" && os == "debian-11" // which predates it
		})
		for _, suite := range source.Suites {
			// Those that put their key among apt's own mostly have one suite for every distribution.
			generic := suite == "stable" && len(source.Keys) == 0 && !strings.Contains(source.URL, "debian")
			if match := debianSuite.FindStringSubmatch(suite); match != nil && !generic {
				suites := []string{system.Release().Codename + match[1]}
				repos = merge(repos, manifests.Repo{URL: source.URL, Suites: suites, Components: components})
			}
		}
	}
	return repos
}
