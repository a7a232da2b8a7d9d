package rpm

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/distro"
	"github.com/spraycan/spraycan/mirror/internal/gaps"
)

// reason says why a package is carried.
type reason struct {
	origin manifests.Origin
	why    string
}

// closure works out what to carry: what an empty node needs, and then what a node may need besides
// because of the packages that it has already.
type closure struct {
	*solver
	report distro.Report

	carried  map[*pkg]reason
	order    []*pkg
	requests map[*clause]reason
	core     solution
	// requested has the packages that an empty node needs for the requests, and unwanted those that a pin keeps out.
	requested, unwanted map[*pkg]bool
}

func resolve(pl *pool, wanted []manifests.Need, report distro.Report, installed ...*pkg) (*closure, error) {
	c := &closure{report: report, carried: map[*pkg]reason{}, requests: map[*clause]reason{}}
	c.requested = map[*pkg]bool{}
	c.unwanted = map[*pkg]bool{}
	c.solver = newSolver(pl, c.carries)
	goals, err := c.goalsFor(wanted)
	c.holdPinned(goals)
	err = errors.Join(err, c.solveRequests(goals))
	if err != nil {
		return nil, err
	}
	c.holdRequested()
	for _, p := range c.order {
		c.requested[p] = true
	}
	c.addForInstalledNodes()
	c.addUpdates(installed)
	c.addKernelModules(installed)
	return c, nil
}

func (c *closure) carries(p *pkg) bool {
	_, carried := c.carried[p]
	return carried
}

func (c *closure) goalsFor(wanted []manifests.Need) ([]*clause, error) {
	var goals []*clause
	var problems []error
	for _, need := range wanted {
		if strings.HasPrefix(need.Ref, "@") {
			err := fault.Usage.Errorf("package %s is a group or a module; list its packages instead", need.Ref)
			problems = append(problems, err)
			continue
		}
		for _, argument := range c.pool.expand(strings.TrimSpace(need.Ref)) {
			candidates, err := c.pool.match(argument)
			if err != nil {
				problems = append(problems, fault.Usage.Wrap(err))
				continue
			}
			goal := &clause{then: candidates, subject: &dependency{name: argument}}
			goals = append(goals, goal)
			c.requests[goal] = reason{need.Origin, need.Why}
		}
	}
	return goals, errors.Join(problems...)
}

// holdPinned keeps out the versions of a requested package that no request accepts. A node asks
// for its pins together, so a dependency that only another version meets is not met.
func (c *closure) holdPinned(goals []*clause) {
	accepted := map[string][]*pkg{}
	for _, goal := range goals {
		for _, p := range goal.then {
			accepted[p.name] = append(accepted[p.name], p)
		}
	}
	for _, goal := range goals {
		if len(goal.then) == 0 || goal.isChoice() {
			continue
		}
		pinned := goal.then[0]
		for _, other := range c.pool.byName[pinned.name] {
			if !slices.ContainsFunc(accepted[pinned.name], func(p *pkg) bool { return p.evr == other.evr }) {
				c.keepOut(other, pinned)
				c.unwanted[other] = true
			}
		}
	}
}

func (c *closure) keepOut(other, requested *pkg) {
	cause := &clause{owner: other, verb: "would displace the requested", subject: requested}
	c.forbidden.add(&deadEnd{[]*pkg{other}, []*clause{cause}})
}

// solveRequests solves all goals together. Failing that it takes them one by one, as those that
// exclude each other may be meant for different hosts.
func (c *closure) solveRequests(goals []*clause) error {
	if all, end := c.solve(solution{}, goals...); end == nil {
		c.core = all
		c.carry(all)
		return nil
	}
	var together []*clause
	var problems []error
	for _, goal := range goals {
		alone, end := c.solve(solution{}, goal)
		if end != nil {
			why := c.requests[goal].why
			err := fault.Usage.Errorf("package %s (%s) cannot be installed:%s", goal.subject, why, c.explain(end))
			problems = append(problems, err)
			continue
		}
		joint, end := c.solve(c.core, goal)
		if end != nil {
			joint, end = c.solve(solution{}, append(slices.Clone(together), goal)...)
		}
		if end != nil {
			c.reportConflict(goal, together)
			c.carry(alone)
			continue
		}
		together = append(together, goal)
		c.core = joint
	}
	c.carry(c.core)
	return errors.Join(problems...)
}

// reportConflict names a request that excludes others. Other versions of its own package do not
// count, as no host asks for two.
func (c *closure) reportConflict(goal *clause, others []*clause) {
	others = slices.DeleteFunc(slices.Clone(others), func(other *clause) bool {
		return other.then[0].name == goal.then[0].name
	})
	if _, end := c.solve(solution{}, append(others, goal)...); end != nil {
		c.report(gaps.PackageConflict, goal.subject.String(), c.stepsTo(end)...)
	}
}

// holdRequested keeps out versions newer than those chosen for a request, as dnf insists on the newest.
func (c *closure) holdRequested() {
	for p, cause := range c.core.causes {
		if cause.owner != nil {
			continue
		}
		for _, newer := range c.pool.byName[p.name] {
			if newer.evr.compare(p.evr) > 0 && !c.carries(newer) {
				c.keepOut(newer, p)
			}
		}
	}
}

// carry adds the packages of a solution, each with the origin of the request that led to it.
func (c *closure) carry(found solution) {
	var add func(p *pkg) reason
	add = func(p *pkg) reason {
		if r, carried := c.carried[p]; carried {
			return r
		}
		r, requested := c.requests[found.causes[p]]
		if owner := found.causes[p].owner; !requested {
			r = reason{add(owner).origin, "needed by " + owner.name}
		}
		c.carried[p] = r
		c.order = append(c.order, p)
		return r
	}
	added := filter(slices.Collect(maps.Keys(found.causes)), func(p *pkg) bool { return !c.carries(p) })
	slices.SortFunc(added, comparePackages)
	for _, p := range added {
		add(p)
	}
}

// addForInstalledNodes goes on until no carried package calls for another.
func (c *closure) addForInstalledNodes() {
	ties := newTies(c.pool)
	for i := 0; i < len(c.order); i++ {
		p := c.order[i]
		for _, extra := range ties.extrasOf(p) {
			c.addExtra(p, extra)
		}
	}
}

// addExtra carries an extra beside the requested packages if it fits there, and else by itself.
func (c *closure) addExtra(p *pkg, e extra) {
	for _, alternatives := range e.clauses {
		if len(alternatives.when) > 0 || slices.ContainsFunc(alternatives.then, c.carries) {
			continue
		}
		goal := &clause{then: alternatives.then, owner: p, verb: e.verb, subject: e.subject}
		c.requests[goal] = reason{c.carried[p].origin, e.why}
		found, end := c.solve(c.core, goal)
		if end != nil {
			found, end = c.solve(solution{}, goal)
		}
		switch {
		case end == nil:
			c.carry(found)
		case e.needed && !c.isBrokenUpstream(goal):
			c.report(gaps.PackageUpgrade, e.name, c.stepsTo(end)...)
		}
	}
}

// isBrokenUpstream reports whether the distribution's own repositories cannot meet what one of its
// packages calls for, whatever is requested. A node with a network would fail too.
func (c *closure) isBrokenUpstream(goal *clause) bool {
	isForeign := func(p *pkg) bool { return !p.repo.isDefault }
	if isForeign(goal.owner) || slices.ContainsFunc(goal.then, isForeign) {
		return false
	}
	_, end := newSolver(c.pool, c.carries).solve(solution{}, goal)
	return end != nil
}
