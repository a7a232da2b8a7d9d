package rpm

import (
	"slices"
	"strings"

	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/gaps"
)

// installedPackages returns what a survey found, in the order of comparePackages.
func installedPackages(surveyed []manifests.InstalledPackage) (installed []*pkg) {
	for _, p := range surveyed {
		installed = append(installed, &pkg{name: p.Name, arch: p.Arch, evr: parseEVR(p.Version)})
	}
	slices.SortFunc(installed, comparePackages)
	return installed
}

// addUpdates carries what `dnf upgrade` would take for each installed package, with all that it needs. It also
// carries those that are up to date, as a node that is set up later from older media needs them.
func (c *closure) addUpdates(installed []*pkg) {
	firstAdded := len(c.order)
	obsoleters := c.pool.obsoleters()
	for rest := installed; len(rest) > 0; {
		versions := filter(rest, rest[0].isVersionOf) // They are adjacent.
		rest = rest[len(versions):]
		name := versions[0].name
		isReplaced := false
		for _, o := range obsoleters[name] {
			isObsolete := func(old *pkg) bool { return o.as.overlaps(old.itself()) }
			if slices.ContainsFunc(versions, isObsolete) {
				isReplaced = true
				c.addUpdate(o.pkg, "replaces "+name, true)
			}
		}
		// A package that is split in two lives on, beside the part that obsoletes its old versions.
		if !isReplaced || len(c.pool.byName[name]) > 0 {
			c.addNewest(versions)
		}
	}
	c.addConditionalsFrom(firstAdded)
}

// isVersionOf reports whether dnf would upgrade one package to the other.
func (p *pkg) isVersionOf(other *pkg) bool {
	return p.name == other.name && p.isMultilib() == other.isMultilib()
}

// obsoleters returns, by name, the newest versions of other packages that obsolete it.
func (pl *pool) obsoleters() map[string][]offer {
	found := map[string][]offer{}
	for _, p := range pl.packages {
		for _, d := range p.related[obsoletes] {
			if d.name != p.name && p == pl.byName[p.name][0] {
				found[d.name] = append(found[d.name], offer{p, d})
			}
		}
	}
	return found
}

// addNewest carries the newest version of a package, whose installed versions come newest first.
func (c *closure) addNewest(installed []*pkg) {
	newest := installed[0]
	oldest := installed[len(installed)-1]
	name := newest.name
	if newest.isMultilib() {
		name += "." + newest.arch
	}
	available := filter(c.pool.byName[newest.name], newest.isVersionOf)
	if len(available) == 0 {
		c.report(gaps.PackageSource, name, c.pool.explainAbsence(newest.name))
		return
	}
	update := available[0]
	if update.evr.compare(newest.evr) < 0 {
		c.report(gaps.PackageSource, name, "a node has "+newest.String()+", and the repositories "+update.String())
	}
	c.addUpdate(update, manifests.WhyInstalled, update.evr.compare(oldest.evr) > 0)
}

// addUpdate carries a package beside the requested ones if it fits there, and else by itself.
func (c *closure) addUpdate(p *pkg, why string, isNeeded bool) {
	if c.carries(p) || c.unwanted[p] {
		return
	}
	// dnf insists on the newest that it sees, so an update must not displace what the requests need.
	displaced := filter(c.pool.byName[p.name], func(other *pkg) bool {
		return other.evr != p.evr && c.requested[other] && !isKernelPart(other)
	})
	if len(displaced) > 0 {
		c.report(gaps.PackageUpdate, p.name, "the requested packages need "+displaced[0].String())
		return
	}
	goal := &clause{then: []*pkg{p}, subject: p}
	c.requests[goal] = reason{manifests.OriginSurvey, why}
	found, end := c.solve(c.core, goal)
	if end != nil {
		found, end = c.solve(solution{}, goal)
	}
	switch {
	case end == nil:
		c.carry(found)
	case isNeeded:
		c.report(gaps.PackageUpdate, p.name, c.stepsTo(end)...)
	}
}

// isKernelPart reports whether dnf installs a package beside its other versions.
func isKernelPart(p *pkg) bool {
	return slices.ContainsFunc(p.related[provides], func(d *dependency) bool {
		return strings.HasPrefix(d.name, "installonlypkg(")
	})
}

// addConditionalsFrom follows the conditional dependencies of the packages from a place in the order on.
// All that nodes have is carried by now, so a condition that no carried package meets holds nowhere.
func (c *closure) addConditionalsFrom(first int) {
	t := &ties{pool: c.pool}
	for i := first; i < len(c.order); i++ {
		for _, e := range t.conditionals(c.order[i]) {
			if e.onlyIf == nil || c.carriesAny(e.onlyIf) {
				c.addExtra(c.order[i], e)
			}
		}
	}
}

func (c *closure) carriesAny(d *dependency) bool {
	for part := range d.parts() {
		if slices.ContainsFunc(c.pool.providers(part), c.carries) {
			return true
		}
	}
	return false
}
