// Package distro holds what the apt and rpm resolvers have in common: the request, the
// ways in which mirrors keep their indexes, and the layout of the repositories that a site serves.
package distro

import (
	"slices"

	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/gaps"
)

// Request asks for the packages of one kind of node.
type Request struct {
	Node manifests.Node
	// Dir is the spec's directory, where key files are.
	Dir string
	// Wanted have as their Ref an argument of `apt-get install` or `dnf install`.
	Wanted []manifests.Need
	// Optional are the refs among Wanted that the repositories may lack. Each that they lack is a gap.
	Optional []string
	// Repos are used besides the node's own or its distribution's.
	Repos []manifests.Repo
	// Files answer those of Wanted that are their requests.
	Files []*File
	// Installed is what real nodes have, and are to get updates for.
	Installed []manifests.Installation
}

// Report tells of a gap about packages of one kind of node.
type Report func(kind gaps.Kind, packages string, details ...string)

// Reporter returns the Report that adds to found.
func (r Request) Reporter(found *gap.Collector) Report {
	return func(kind gaps.Kind, packages string, details ...string) {
		found.Add(kind.About(r.Node.Platform()+":"+packages, details...))
	}
}

// ToSolve returns what is wanted, less the optional packages that the repositories lack. They come
// in the order of their origins, as a dependency is put down to the first request that reaches it.
func (r Request) ToSolve(report Report, exists func(ref string) bool) []manifests.Need {
	var wanted []manifests.Need
	for _, need := range r.Wanted {
		if slices.Contains(r.Optional, need.Ref) && !exists(need.Ref) {
			report(gaps.PackageMissing, need.Ref, need.Why)
		} else {
			wanted = append(wanted, need)
		}
	}
	slices.SortStableFunc(wanted, func(a, b manifests.Need) int { return a.Origin.Compare(b.Origin) })
	return wanted
}
