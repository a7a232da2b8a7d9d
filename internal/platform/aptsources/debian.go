package aptsources

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/internal/text"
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

// NoMirror says what to do for a system of whose mirrors a machine's sources name none.
func NoMirror(system platform.System) string {
	return fmt.Sprintf("there is no default Debian mirror, and this machine's apt sources name none; "+
		"give the node these repos, with a copy of a node's /usr/share/keyrings/%s.gpg as the key:\n"+
		"  repos:\n"+
		"    - {url: MIRROR, suites: [%s, %[2]s-updates], key: %[1]s.gpg}\n"+
		"    - {url: SECURITY-MIRROR, suites: [%[2]s-security], key: %[1]s.gpg}",
		system.Archive.Keyring, system.Release().Codename)
}

// isVendors reports whether apt's copy of a source's release file shows an origin other than Debian. A vendor may
// name its suite as Debian does, and put its key among apt's own. A machine that has no such copy cannot tell.
func isVendors(root string, source manifests.Repo) bool {
	for _, suite := range source.Suites {
		for _, name := range []string{"InRelease", "Release"} {
			location := strings.TrimRight(source.URL, "/") + "/dists/" + suite + "/" + name
			release, _ := text.ReadFile(filepath.Join(root, "var/lib/apt/lists", listName(location)), maxSize)
			if len(release) > 0 {
				return !debianOrigin.Match(release)
			}
		}
	}
	return false
}

var (
	debianOrigin   = regexp.MustCompile(`(?m)^Origin: *Debian\b`)
	schemeAndLogin = regexp.MustCompile(`^[a-z+]+:(//([^/]*@)?)?`)
	escapedInName  = regexp.MustCompile(`[\\|{}<>"^~_=!@#$%&*]`)
)

// listName returns the name under which apt keeps a URL's file.
func listName(url string) string {
	name := strings.NewReplacer("[", "", "]", "").Replace(schemeAndLogin.ReplaceAllString(url, ""))
	name = escapedInName.ReplaceAllStringFunc(name, func(c string) string { return fmt.Sprintf("%%%02x", c) })
	return strings.ReplaceAll(name, "/", "_")
}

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
