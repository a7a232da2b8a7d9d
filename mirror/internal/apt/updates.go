package apt

import (
	"maps"
	"slices"

	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/gaps"
)

// addUpdates carries the newest version of each installed package, with all that it needs. It also carries
// those that are up to date, as a node that is set up later from older media needs them.
func (c *closure) addUpdates(installed []manifests.InstalledPackage) {
	var kernels []string
	versions := map[string][]string{}
	for _, p := range installed {
		switch {
		case p.Held:
		case p.Arch != c.arch && p.Arch != "all":
			c.report(gaps.PackageSource, p.Name+":"+p.Arch, "only the node's own architecture is carried")
		default:
			versions[p.Name] = append(versions[p.Name], p.Version)
		}
	}
	// apt takes the newest that it sees, so an update must not displace what the requests need.
	chosen := maps.Clone(c.requested)
	var updates []*deb
	for _, name := range slices.Sorted(maps.Keys(versions)) {
		slices.SortFunc(versions[name], compareVersions)
		if isOfOneKernel(name) {
			kernels = append(kernels, name)
		}
		d := c.updateOf(name, versions[name])
		switch {
		case d == nil || slices.Contains(chosen[name], d) || slices.Contains(c.pinned, name):
		case len(chosen[name]) == 0:
			chosen[name] = []*deb{d}
			updates = append(updates, d)
		case compareVersions(d.version, chosen[name][0].version) > 0:
			c.report(gaps.PackageUpdate, name, "the requested packages need "+join(chosen[name], ", "))
		}
	}
	for _, d := range updates {
		err := c.addWithDependencies(d, manifests.WhyInstalled, chosen)
		if err != nil && d.version != versions[d.name][0] {
			c.report(gaps.PackageUpdate, d.name, err.Error())
		}
	}
	c.addKernelParts(kernels, chosen)
}

// updateOf returns what to carry for a package whose installed versions are sorted, or nil.
func (c *closure) updateOf(name string, installed []string) *deb {
	oldest := installed[0]
	newest := installed[len(installed)-1]
	// The order puts backports last, so only nodes that have one get the next.
	at := slices.IndexFunc(c.versions[name], func(d *deb) bool {
		return !isHalted(d.stanza) && compareVersions(d.version, oldest) >= 0
	})
	var update *deb
	if at >= 0 {
		update = c.versions[name][at]
	}
	if isOfOneKernel(name) { // Its successor has another name, and an old kernel is of no use.
		if update != nil && update.version == oldest {
			return nil
		}
		return update
	}
	isCovered := slices.ContainsFunc(c.versions[name], func(d *deb) bool {
		return (d == update || isHalted(d.stanza)) && compareVersions(d.version, newest) >= 0
	})
	switch {
	case len(c.versions[name]) == 0:
		c.report(gaps.PackageSource, name, "no repository has it")
	case !isCovered:
		c.report(gaps.PackageSource, name, "a node has "+newest+", and the repositories "+listNewest(c.versions[name]))
	}
	return update
}

// addWithDependencies prefers the chosen versions. If one of them is in the way, any that is not carried yet will do.
func (c *closure) addWithDependencies(d *deb, why string, chosen map[string][]*deb) error {
	r := request{manifests.Need{Ref: d.name, Origin: manifests.OriginSurvey, Why: why}, []*deb{d}}
	if _, isCarried := c.reasons[d]; isCarried {
		return nil
	}
	picks, err := c.solve(goals(r), chosen)
	if err != nil {
		picks, err = c.solve(goals(r), c.carried)
	}
	if err == nil {
		c.keep([]request{r}, picks)
	}
	return err
}
