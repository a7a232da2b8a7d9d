package debian

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/spraycan/spraycan/manifests"
)

var validUntil = regexp.MustCompile(`(?m)^Valid-Until: (.*)$`)

// Waive returns the line of a spec that accepts the expired suites of this archive served at url, or
// nothing if none has expired. The machine's mirror may be a snapshot.
func (a *Archive) Waive(url string) string {
	return a.WaiveIn([]manifests.Repo{{URL: url, Suites: a.Suites}})
}

// WaiveIn is Waive for repositories that the spec's upstreams send to this archive.
func (a *Archive) WaiveIn(repos []manifests.Repo) string {
	var waivers []string
	for _, repo := range repos {
		for _, suite := range repo.Suites {
			if a.hasExpired(suite) {
				id := "expired-repository:" + repo.URL + "/dists/" + suite
				waivers = append(waivers, fmt.Sprintf("{gap: %q, reason: a snapshot}", id))
			}
		}
	}
	if waivers == nil {
		return ""
	}
	return "waive: [" + strings.Join(waivers, ", ") + "]\n"
}

func (a *Archive) hasExpired(suite string) bool {
	lists, _ := filepath.Glob(a.path("var/lib/apt/lists/*_dists_" + suite + "_InRelease")) // the pattern is valid
	if len(lists) == 0 {
		return false
	}
	release, _ := os.ReadFile(lists[0]) // spraycan reports what cannot be read
	match := validUntil.FindSubmatch(release)
	if match == nil {
		return false
	}
	until, err := time.Parse(time.RFC1123, string(match[1]))
	return err == nil && time.Now().After(until)
}
