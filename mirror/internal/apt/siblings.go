package apt

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/gaps"
)

// A node from older media has older versions of what the bundle carries. When apt upgrades one of
// them, it must also upgrade or remove each installed package that is tied to the old version or
// broken by the new one. Those packages are the siblings.

var (
	// Every node has the compiler's runtime, and nothing asks for more than its release began with.
	// Its siblings are every compiler there is, so they come only when an exact version moves it.
	compilerRuntime = regexp.MustCompile(`^(gcc-\d+-base|libgcc-s1|libstdc\+\+6)$`)
	// Debian and Ubuntu mark the versions that they publish after a release.
	stableUpdate = regexp.MustCompile(`deb\d+u\d|ubuntu\d+\.\d`)
)

// addSiblings follows the packages that apt may upgrade. A sibling's other dependencies are carried
// but not followed: a node that has the sibling has them too, and keeps them as they are.
func (c *closure) addSiblings(requests []request) {
	queue := slices.DeleteFunc(slices.Clone(c.order), func(d *deb) bool {
		askedFor := slices.ContainsFunc(requests, func(r request) bool { return slices.Contains(r.candidates, d) })
		return compilerRuntime.MatchString(d.name) && !askedFor
	})
	followed := map[*deb]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		d := queue[0]
		if followed[d] || c.isAsReleased(d) {
			continue
		}
		followed[d] = true
		for _, sibling := range c.ties()[d] {
			queue = append(queue, c.addSibling(sibling, d, "tied to the version of ")...)
		}
		for _, r := range d.conflicts {
			if fixed := c.firstUnbroken(r); fixed != nil && fixed.name != d.name {
				queue = append(queue, c.addSibling(fixed, d, "an older version is broken by ")...)
			}
		}
		for _, r := range slices.Concat(d.depends...) {
			if r.op == "=" || r.op == ">=" && !compilerRuntime.MatchString(r.name) && c.isRecent(r) {
				notCarried := func(other *deb) bool { return !slices.Contains(c.carried[other.name], other) }
				queue = append(queue, slices.DeleteFunc(c.matching(r), notCarried)...)
			}
		}
	}
}

// addSibling carries sibling with its dependencies, and returns what the bundle has of that name.
func (c *closure) addSibling(sibling, of *deb, why string) []*deb {
	if len(c.carried[sibling.name]) == 0 && !isDebugSymbols(sibling) {
		need := manifests.Need{Ref: sibling.name, Origin: c.reasons[of].origin, Why: why + of.name}
		r := request{need, []*deb{sibling}}
		if picks, err := c.solve(goals(r), c.carried); err == nil {
			c.keep([]request{r}, picks)
		} else if !c.isBrokenUpstream(r) {
			const risk = "apt may remove it from a node that has an older one"
			c.report(gaps.PackageUpgrade, sibling.name, risk, err.Error())
		}
	}
	return c.carried[sibling.name]
}

// isBrokenUpstream reports whether a package of the distribution does not fit the distribution's own
// newest packages. A node with a network would lose it too, and there is nothing to carry for it.
func (c *closure) isBrokenUpstream(r request) bool {
	if !r.candidates[0].official {
		return false
	}
	newest := map[string][]*deb{}
	for name, carried := range c.carried {
		if preferred := c.versions[name][0]; preferred.official && slices.Contains(carried, preferred) {
			newest[name] = []*deb{preferred}
		}
	}
	_, err := c.solve(goals(r), newest)
	return err != nil
}

func isDebugSymbols(d *deb) bool {
	namedSo := strings.HasSuffix(d.name, "-dbg") || strings.HasSuffix(d.name, "-dbgsym")
	return namedSo || strings.HasSuffix(d.stanza.get("Section"), "debug")
}

// mayHaveTies is a quick test that spares most packages the parsing of their relations.
func (d *deb) mayHaveTies() bool {
	fields := string(d.stanza)
	return strings.Contains(fields, "(=") || strings.Contains(fields, "(<") || strings.Contains(fields, "(>>")
}

// findTies maps each package to those that accept no other version of it.
func (u *universe) findTies() map[*deb][]*deb {
	ties := map[*deb][]*deb{}
	for _, name := range slices.Sorted(maps.Keys(u.versions)) {
		for _, d := range u.versions[name] {
			if !d.mayHaveTies() {
				continue
			}
			for _, other := range u.tiedTo(d.withRelations()) {
				ties[other] = append(ties[other], d)
			}
		}
	}
	return ties
}

// tiedTo returns the packages that d holds at one version. Within a source package that is also
// written as a narrow range, or as a Breaks on all later versions.
func (u *universe) tiedTo(d *deb) []*deb {
	var held []*deb
	sameBuild := func(name string) []*deb {
		return slices.DeleteFunc(slices.Clone(u.versions[name]), func(other *deb) bool {
			return withoutRebuild(other.version) != withoutRebuild(d.version) || other.source() != d.source()
		})
	}
	for _, r := range slices.Concat(d.depends...) {
		switch r.op {
		case "=":
			held = append(held, u.matching(r)...)
		case "<<", "<=":
			held = append(held, sameBuild(r.name)...)
		}
	}
	for _, r := range d.conflicts {
		if r.op == ">>" {
			held = append(held, sameBuild(r.name)...)
		}
	}
	return held
}

var rebuild = regexp.MustCompile(`\+b\d+$`)

func withoutRebuild(version string) string { return rebuild.ReplaceAllString(version, "") }

// firstUnbroken returns the version that a node needs if it has one that r breaks. Most Breaks speak of
// earlier releases, which no node of this one has.
func (u *universe) firstUnbroken(r relation) *deb {
	if r.op != "<<" && r.op != "<=" || !u.isRecent(r) {
		return nil
	}
	for _, d := range u.versions[r.name] {
		if !r.accepts(d.version) && !d.notAutomatic {
			return d
		}
	}
	return nil
}

// isRecent reports whether r's bound may lie after the version that the release began with. An index
// may have forgotten that version, so the bound itself is read too.
func (u *universe) isRecent(r relation) bool {
	return stableUpdate.MatchString(r.version) || slices.ContainsFunc(u.versions[r.name], func(d *deb) bool {
		order := compareVersions(d.version, r.version)
		return order < 0 || order == 0 && r.op == "<=" || !d.official && d.version == strings.TrimSuffix(r.version, "~")
	})
}

// isAsReleased reports whether d has never been updated, so that no node can have an older one.
func (u *universe) isAsReleased(d *deb) bool {
	versions := u.versions[d.name]
	isOlder := func(other *deb) bool { return compareVersions(other.version, d.version) < 0 }
	hasOlder := slices.ContainsFunc(versions, isOlder)
	return d.official && !hasOlder && !stableUpdate.MatchString(d.version) && !rebuild.MatchString(d.version)
}
