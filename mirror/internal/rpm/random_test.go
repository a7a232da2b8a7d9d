package rpm

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/rpmrepo"
)

// world draws a small tangle of packages. Its names share a prefix, so that hundreds of worlds fit
// into one repository and one run of dnf judges them all.
type world struct {
	*rand.Rand
	prefix string
}

func (w world) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w world) versioned(name string) string {
	if w.IntN(2) == 0 {
		return name
	}
	return name + " " + w.pick("<", "<=", "=", ">=", ">=", ">") + " " + w.pick("1", "2", "2-1", "2-2", "3~rc", "1:1")
}

func (w world) name() string { return w.prefix + w.pick("a", "b", "c", "d", "e", "f") }

func (w world) plain() string {
	switch w.IntN(8) {
	case 0:
		return w.path()
	case 1, 2:
		return w.versioned(w.prefix + w.pick("x", "y"))
	}
	return w.versioned(w.name())
}

func (w world) path() string { return w.pick("/usr/bin/", "/usr/share/") + w.prefix }

// dependency keeps to what rpmbuild allows: conditional is "if" in Requires, "unless" in Conflicts.
func (w world) dependency(conditional string) string {
	operand := func() string {
		if w.IntN(4) == 0 {
			return "(" + w.plain() + w.pick(" and ", " or ") + w.plain() + ")"
		}
		return w.plain()
	}
	switch w.IntN(10) {
	case 0, 1:
		return "(" + operand() + w.pick(" and ", " or ", " or ") + operand() + ")"
	case 2:
		return "(" + w.plain() + w.pick(" with ", " without ") + w.plain() + ")"
	case 3:
		return "(" + operand() + " " + conditional + " " + operand() + w.pick("", " else "+operand()) + ")"
	}
	return w.plain()
}

func (w world) some(oneIn int, draw func() string) (drawn list) {
	for len(drawn) < 3 && w.IntN(oneIn) == 0 {
		drawn = append(drawn, draw())
	}
	return drawn
}

func (w world) packages() packages {
	needs := func() string { return w.dependency("if") }
	all := packages{{Name: w.prefix + "root", Requires: list{needs(), needs(), needs()}}}
	for _, name := range "abcdef" {
		for _, version := range (list{"1-1", "2-1", "2-2", "3-1", "1:1-1"}) {
			if w.IntN(2) == 0 {
				continue
			}
			all = append(all, rpmrepo.Package{
				Name: w.prefix + string(name), Version: version, Arch: w.pick("x86_64", "noarch"), Requires: w.some(2, needs), Files: w.some(5, w.path),
				Provides:  w.some(3, func() string { return w.prefix + w.pick("x", "y") + w.pick("", " = 1", " = 2", " = 2-1") }),
				Conflicts: w.some(5, func() string { return w.dependency("unless") }),
				Obsoletes: w.some(12, func() string { return w.versioned(w.name()) }),
			})
		}
	}
	return all
}

// without returns the roots of the worlds that a report of failures does not mention.
func without(roots list, report string) list {
	failed := regexp.MustCompile(`w\d{4}`).FindAllString(report, -1)
	return filter(roots, func(root string) bool { return !slices.Contains(failed, strings.TrimSuffix(root, "root")) })
}

// solvedByDnf returns the roots that dnf can install.
func solvedByDnf(t *testing.T, node *rpmrepo.Node, roots list) list {
	out, err := node.DNF("makecache") // imports the keys, which --assumeno would refuse
	require.NoError(t, err, out)
	out, _ = node.DNF(append(list{"install", "--assumeno"}, roots...)...)
	if _, problems, found := strings.Cut(out, "Error: \n Problem"); found {
		return without(roots, problems)
	}
	require.Contains(t, out, "Transaction Summary")
	return roots
}

func TestRandomRepositoriesAgreeWithDnf(t *testing.T) {
	const worlds = 600
	node := rpmrepo.NewNode(t, "x86_64")
	var all packages
	var roots list
	for seed := range uint64(worlds) {
		w := world{rand.New(rand.NewPCG(seed, 0)), fmt.Sprintf("w%04d", seed)}
		all, roots = append(all, w.packages()...), append(roots, w.prefix+"root")
	}
	repo := rpmrepo.Sketch(t, all)
	node.UseUpstream(repo)
	solvable := solvedByDnf(t, node, roots)
	t.Logf("dnf solves %d of %d", len(solvable), worlds)
	require.InDelta(t, worlds/2, len(solvable), worlds/3)

	b := builderOf(t, repo)
	_, err := b.tryLock(roots...)
	require.Error(t, err)
	ours := without(roots, regexp.MustCompile(`did you mean .*`).ReplaceAllString(err.Error(), ""))
	require.Empty(t, filter(roots, func(root string) bool { return slices.Contains(ours, root) != slices.Contains(solvable, root) }), "these differ")

	artifacts := b.lock(solvable...)
	b.serveTo(node, artifacts)
	assert.Equal(t, solvable, solvedByDnf(t, node, solvable))
	assert.Equal(t, artifacts, b.lock(solvable...))
}
