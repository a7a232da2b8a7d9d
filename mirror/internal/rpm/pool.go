package rpm

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/text"
)

// offer is a package with the dependency by which it appears under some name.
type offer struct {
	pkg *pkg
	as  *dependency
}

// pool holds the packages that dnf would offer a node.
type pool struct {
	packages []*pkg
	byName   map[string][]*pkg // best first
	offers   map[string][]offer
	// hidden has the reason for each package that modules keep out of the pool.
	hidden map[*pkg]string
	found  map[*dependency][]*pkg
}

// newPool takes the first of several packages with the same name, version and architecture.
func newPool(packages []*pkg, hides func(*pkg) string) *pool {
	pl := &pool{
		byName: map[string][]*pkg{}, offers: map[string][]offer{},
		hidden: map[*pkg]string{}, found: map[*dependency][]*pkg{},
	}
	slices.SortStableFunc(packages, comparePackages)
	anyVersion := &dependency{}
	isSame := func(a, b *pkg) bool { return a.name == b.name && a.evr == b.evr && a.arch == b.arch }
	for _, p := range slices.CompactFunc(packages, isSame) {
		if reason := hides(p); reason != "" {
			pl.hidden[p] = reason
			continue
		}
		pl.packages = append(pl.packages, p)
		pl.byName[p.name] = append(pl.byName[p.name], p)
		for _, d := range p.related[provides] {
			pl.offers[d.name] = append(pl.offers[d.name], offer{p, d})
		}
		for _, file := range p.files {
			pl.offers[file] = append(pl.offers[file], offer{p, anyVersion})
		}
	}
	return pl
}

// comparePackages puts the node's own architecture first, then goes by name, the newest first.
func comparePackages(a, b *pkg) int {
	if order := cmp.Or(trueFirst(!a.isMultilib(), !b.isMultilib()), strings.Compare(a.name, b.name)); order != 0 {
		return order
	}
	return cmp.Or(b.evr.compare(a.evr), strings.Compare(b.arch, a.arch))
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// providers returns the packages that each meet d alone, best first. Callers leave the list as it is.
func (pl *pool) providers(d *dependency) []*pkg {
	found, ok := pl.found[d]
	if ok {
		return found
	}
	if d.operator == "" {
		for _, o := range pl.offers[d.name] {
			if d.overlaps(o.as) {
				found = append(found, o.pkg)
			}
		}
		found = slices.Compact(found)
		slices.SortStableFunc(found, func(a, b *pkg) int {
			return cmp.Or(trueFirst(!a.isMultilib(), !b.isMultilib()), trueFirst(a.name == d.name, b.name == d.name))
		})
	}
	for i, operand := range d.operands {
		if others := pl.providers(operand); i == 0 || d.operator == "or" {
			found = append(found, others...)
		} else {
			found = filter(found, func(p *pkg) bool { return slices.Contains(others, p) != (d.operator == "without") })
		}
	}
	pl.found[d] = found
	return found
}

// named returns the packages whose own name and version meet d, which is how Obsoletes matches.
func (pl *pool) named(d *dependency) []*pkg {
	return filter(pl.byName[d.name], func(p *pkg) bool { return d.overlaps(p.itself()) })
}

// match returns the packages that `dnf install` would choose from for an argument, best first.
func (pl *pool) match(argument string) ([]*pkg, error) {
	if found := pl.byName[argument]; found != nil {
		return found, nil
	}
	var found []*pkg
	for i, c := range argument {
		if c == '-' || c == '.' {
			matches := func(p *pkg) bool { return p.matchesPattern(argument) }
			found = append(found, filter(pl.byName[argument[:i]], matches)...)
		}
	}
	if found != nil {
		return found, nil
	}
	d, err := parseDependency(argument)
	if err != nil {
		return nil, err
	}
	return pl.providers(d), nil
}

// matchesPattern reports whether a pattern is the package's name with some of its version and architecture.
func (p *pkg) matchesPattern(pattern string) bool {
	plain := "-" + p.evr.version
	withEpoch := "-" + p.evr.epochOrZero() + ":" + p.evr.version
	release := "-" + p.evr.release
	for _, version := range []string{"", plain, withEpoch, plain + release, withEpoch + release} {
		if isMatch(pattern, p.name+version) || isMatch(pattern, p.name+version+"."+p.arch) {
			return true
		}
	}
	return false
}

func isMatch(pattern, name string) bool {
	matches, _ := path.Match(pattern, name) // a malformed pattern matches nothing
	return matches
}

// expand returns the names that a pattern such as "glibc-langpack-e*" stands for, or else the argument.
func (pl *pool) expand(argument string) []string {
	if strings.ContainsAny(argument, "*?[") {
		names := filter(slices.Sorted(maps.Keys(pl.byName)), func(name string) bool { return isMatch(argument, name) })
		if names != nil {
			return names
		}
	}
	return []string{argument}
}

// explainAbsence says why nothing provides what an argument or a dependency asks for.
func (pl *pool) explainAbsence(wanted string) string {
	name, _, _ := strings.Cut(strings.TrimLeft(wanted, "("), " ")
	for _, p := range slices.SortedFunc(maps.Keys(pl.hidden), comparePackages) {
		providesName := slices.ContainsFunc(p.related[provides], func(d *dependency) bool { return d.name == name })
		if p.matchesPattern(name) || slices.Contains(p.files, name) || providesName {
			return "nothing provides " + wanted + ": " + p.String() + " " + pl.hidden[p]
		}
	}
	if strings.HasPrefix(wanted, "(") {
		return "nothing provides " + wanted
	}
	for prefix := name; prefix != ""; prefix = prefix[:max(0, strings.LastIndexByte(prefix, '-'))] {
		afterDash := name[min(len(prefix)+1, len(name)-1)]
		restIsVersion := prefix == name || kindOf(afterDash) == segmentDigits
		if others := pl.byName[prefix]; others != nil && restIsVersion {
			return "nothing provides " + wanted + "; the newest is " + others[0].String()
		}
	}
	return "nothing provides " + wanted + text.DidYouMean(name, slices.Sorted(maps.Keys(pl.byName)))
}

// filter returns a new list of the items that pass.
func filter[T any](items []T, passes func(T) bool) (kept []T) {
	for _, item := range items {
		if passes(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
