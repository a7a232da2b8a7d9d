// Package distro holds what the apt and rpm resolvers have in common: the request, the
// ways in which mirrors keep their indexes, and the layout of the repositories that a site serves.
package distro

import (
	"fmt"
	"slices"

	"github.com/spraycan/spraycan/internal/progress"
	"github.com/spraycan/spraycan/manifests"
)

// Request asks for the packages of one kind of node.
type Request struct {
	Node manifests.Node
	// Dir is the spec's directory, where key files are.
	Dir string
	// Wanted have as their Ref an argument of `apt-get install` or `dnf install`.
	Wanted []manifests.Need
	// Optional are the refs among Wanted that the repositories may lack.
	Optional []string
	// Repos are used besides the node's own or its distribution's.
	Repos []manifests.Repo
}

// Warner returns a function that warns about this kind of node.
func (r Request) Warner(log *progress.Log) func(format string, args ...any) {
	return func(format string, args ...any) {
		log.Warnf("%s: %s", r.Node.Platform(), fmt.Sprintf(format, args...))
	}
}

// ToSolve returns what is wanted, less the optional packages that the repositories lack. They come
// in the order of their origins, as a dependency is put down to the first request that reaches it.
func (r Request) ToSolve(log *progress.Log, exists func(ref string) bool) []manifests.Need {
	var wanted []manifests.Need
	for _, need := range r.Wanted {
		if slices.Contains(r.Optional, need.Ref) && !exists(need.Ref) {
			r.Warner(log)("%s (%s) is not carried, as no repository has it", need.Ref, need.Why)
		} else {
			wanted = append(wanted, need)
		}
	}
	slices.SortStableFunc(wanted, func(a, b manifests.Need) int { return a.Origin.Compare(b.Origin) })
	return wanted
}
