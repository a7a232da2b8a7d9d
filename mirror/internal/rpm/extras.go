package rpm

import (
	"fmt"
	"slices"
)

// extra is something that an empty node does not need, but that a node may need for a carried
// package because of what it has installed.
type extra struct {
	clauses []clause
	verb    string
	subject fmt.Stringer
	why     string
	// name is the subject without a version of the moment, for the ID of a gap.
	name string
	// needed is set where a node is known to be stuck if the extra cannot be had.
	needed bool
	// onlyIf, if set, is what a node must have for the extra to matter.
	onlyIf *dependency
}

// ties finds the packages that have to move together.
type ties struct {
	pool *pool
	// exact has, for a capability, the packages that require one version of it.
	exact map[string][]offer
}

func newTies(pl *pool) *ties {
	t := &ties{pool: pl, exact: map[string][]offer{}}
	for _, p := range pl.packages {
		for _, required := range p.related[requires] {
			for d := range required.parts() {
				if d.sense == equal {
					t.exact[d.name] = append(t.exact[d.name], offer{p, d})
				}
			}
		}
	}
	return t
}

func (t *ties) extrasOf(p *pkg) []extra {
	return slices.Concat(t.conditionals(p), t.siblings(p), t.variants(p), t.upgrades(p))
}

// conditionals returns every branch of p's conditional dependencies, as any condition may hold on a node.
func (t *ties) conditionals(p *pkg) (extras []extra) {
	for _, required := range p.related[requires] {
		for d := range required.parts() {
			if !d.isConditional() {
				continue
			}
			condition := d.operands[1]
			for i, branch := range slices.Delete(slices.Clone(d.operands), 1, 2) {
				var onlyIf *dependency
				if i == 0 && d.operator == "if" {
					onlyIf = condition
				}
				extras = append(extras, extra{
					onlyIf:  onlyIf,
					clauses: t.pool.formula(branch, true), verb: verbNeeds, subject: branch, name: branch.String(),
					why: fmt.Sprintf("needed by %s, depending on whether a node has %s", p.name, condition),
					// A condition that nothing in the repositories meets is about another distribution.
					needed: !slices.ContainsFunc(t.pool.formula(condition, true), isEmptyClause),
				})
			}
		}
	}
	return extras
}

// siblings returns the packages that require exactly p's version. On a node that has an older one
// of them, p can only be upgraded along with it.
func (t *ties) siblings(p *pkg) []extra {
	// Kernels are installed side by side, so an old one strands nothing.
	marksKernel := func(d *dependency) bool { return d.name == "installonlypkg(kernel)" }
	if slices.ContainsFunc(p.related[provides], marksKernel) {
		return nil
	}
	var tied []*pkg
	for _, provided := range p.related[provides] {
		for _, o := range t.exact[provided.name] {
			// A version without a release, from another source, is an interface such as python(abi).
			isInterface := o.as.evr.release == "" && o.pkg.source != p.source
			if provided.sense == equal && o.as.overlaps(provided) && !isInterface {
				tied = append(tied, o.pkg)
			}
		}
	}
	return eachName(p, tied, "moves together with", "tied to this version of "+p.name, true)
}

// variants returns the other builds of p's source that can stand in for it, as libcurl-minimal does
// for libcurl. A node that has one upgrades that instead.
func (t *ties) variants(p *pkg) []extra {
	others := filter(t.pool.providers(p.itself()), func(other *pkg) bool { return other.source == p.source })
	for _, provided := range p.related[provides] {
		sameSource := filter(t.pool.named(provided), func(other *pkg) bool { return other.source == p.source })
		others = append(others, sameSource...)
	}
	return eachName(p, others, "has the variant", "stands in for "+p.name+" on some nodes", false)
}

// upgrades returns a way out for a node that has a version too old for p's Conflicts.
func (t *ties) upgrades(p *pkg) []extra {
	var newer []*pkg
	for _, conflict := range p.related[conflicts] {
		for d := range conflict.parts() {
			if d.sense&less != 0 {
				isNewEnough := func(other *pkg) bool { return !d.overlaps(other.itself()) }
				newer = append(newer, filter(t.pool.byName[d.name], isNewEnough)...)
			}
		}
	}
	return eachName(p, newer, "conflicts with versions before", p.name+" conflicts with its older versions", true)
}

// eachName asks for the best of each name among packages. Only a 32-bit p asks for 32-bit ones.
func eachName(p *pkg, packages []*pkg, verb, why string, needed bool) (extras []extra) {
	packages = filter(packages, func(other *pkg) bool {
		return other.name != p.name && (p.isMultilib() || !other.isMultilib())
	})
	slices.SortFunc(packages, comparePackages)
	for packages = slices.Compact(packages); len(packages) > 0; {
		best := packages[0]
		isVersionOfBest := func(other *pkg) bool {
			return other.name == best.name && other.isMultilib() == best.isMultilib()
		}
		count := 1
		for count < len(packages) && isVersionOfBest(packages[count]) {
			count++
		}
		extras = append(extras, extra{
			clauses: []clause{{then: packages[:count]}},
			verb:    verb, subject: best, why: why, name: best.name, needed: needed,
		})
		packages = packages[count:]
	}
	return extras
}
