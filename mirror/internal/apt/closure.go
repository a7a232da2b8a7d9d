package apt

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/distro"
	"github.com/spraycan/spraycan/mirror/internal/gaps"
)

// closure is the packages to carry, each with its reason.
type closure struct {
	*universe
	report  distro.Report
	order   []*deb
	reasons map[*deb]reason
	carried map[string][]*deb
	// requested is what an empty node needs for the requests, and pinned has the names of those with a version.
	requested map[string][]*deb
	pinned    []string
}

type reason struct {
	origin manifests.Origin
	why    string
}

// request is a wanted package with the versions that would do.
type request struct {
	manifests.Need
	candidates []*deb
}

func (r request) String() string { return r.Ref }

func goals(requests ...request) []goal {
	var all []goal
	for _, r := range requests {
		all = append(all, goal{text: r, candidates: r.candidates})
	}
	return all
}

// resolve returns all that it takes to install wanted, on an empty machine or an outdated one.
func (u *universe) resolve(wanted []manifests.Need, report distro.Report) (*closure, error) {
	c := &closure{universe: u, report: report, reasons: map[*deb]reason{}, carried: map[string][]*deb{}}
	requests, err := u.requests(wanted)
	if err != nil {
		return nil, err
	}
	groups, contested := c.groups(requests)
	for _, group := range groups {
		picks, err := u.solve(goals(group...), contested)
		if err != nil {
			return nil, cannotInstall(err)
		}
		c.keep(group, picks)
	}
	c.requested = maps.Clone(c.carried)
	for _, r := range requests {
		if strings.Contains(r.Ref, "=") {
			c.pinned = append(c.pinned, r.candidates[0].name)
		}
	}
	c.addSiblings(requests)
	return c, nil
}

func cannotInstall(err error) error {
	const cure = "change the packages or their versions, or add a repository to the node's repos"
	return fault.Usage.Errorf("cannot be installed: %w; %s", err, cure)
}

// requests looks up each wanted package and tries it alone, so that all failures come out together.
func (u *universe) requests(wanted []manifests.Need) ([]request, error) {
	var requests []request
	var problems []error
	for _, need := range wanted {
		candidates, err := u.lookUp(need.Ref)
		r := request{need, candidates}
		if err != nil {
			problems = append(problems, fault.Usage.Errorf("%s (%s): %w", need.Ref, need.Why, err))
		} else if _, err := u.solve(goals(r), nil); err != nil {
			problems = append(problems, cannotInstall(err))
		}
		requests = append(requests, r)
	}
	return requests, errors.Join(problems...)
}

// lookUp reads "name" or "name=version" as apt's command line does.
func (u *universe) lookUp(ref string) ([]*deb, error) {
	name, pattern, pinned := strings.Cut(ref, "=")
	name = strings.TrimSuffix(strings.TrimSpace(name), ":"+u.arch)
	pattern = strings.TrimSpace(pattern)
	versions := u.versions[name]
	if len(versions) == 0 {
		return u.soleProvider(name, pinned)
	}
	fitting := slices.DeleteFunc(slices.Clone(versions), func(d *deb) bool {
		fits, _ := path.Match(pattern, d.version) // a malformed pattern fits nothing
		return pinned && !fits
	})
	if len(fitting) == 0 {
		return nil, fmt.Errorf("no such version; the repositories have %s", listNewest(versions))
	}
	return fitting, nil
}

func (u *universe) soleProvider(name string, pinned bool) ([]*deb, error) {
	providers := u.matching(relation{name: name})
	names := map[string]bool{}
	for _, d := range providers {
		names[d.name] = true
	}
	switch {
	case len(names) == 0:
		hint := text.DidYouMean(name, slices.Sorted(maps.Keys(u.versions)))
		return nil, fmt.Errorf("no repository has this package%s", hint)
	case len(names) > 1 || pinned:
		choices := strings.Join(slices.Sorted(maps.Keys(names)), ", ")
		return nil, fmt.Errorf("this is a virtual package; ask for one of %s", choices)
	}
	return providers, nil
}

// groups returns the requests that must install together. Two versions of a package, or two time
// daemons, are meant for different hosts, so each is solved with the uncontested requests alone.
// A host asks for one of the contested versions, so no other can meet a dependency on their names.
func (c *closure) groups(requests []request) (groups [][]request, contested map[string][]*deb) {
	var common, rivals []request
	contested = map[string][]*deb{}
	for _, r := range requests {
		mine := r.candidates[0]
		if !slices.ContainsFunc(requests, func(other request) bool { return c.excludeEachOther(r, other) }) {
			common = append(common, r)
			continue
		}
		rivals = append(rivals, r)
		contested[mine.name] = append(contested[mine.name], r.candidates...)
	}
	c.reportConflicts(rivals, contested)
	if len(rivals) == 0 {
		return [][]request{common}, nil
	}
	for _, r := range rivals {
		groups = append(groups, append(slices.Clone(common), r))
	}
	return groups, contested
}

// reportConflicts names each pair of packages that no host can have. Two versions of one package
// are no such pair, as no host asks for both.
func (c *closure) reportConflicts(rivals []request, contested map[string][]*deb) {
	for _, a := range rivals {
		for _, b := range rivals {
			if a.candidates[0].name >= b.candidates[0].name {
				continue
			}
			if _, err := c.solve(goals(a, b), contested); err != nil {
				c.report(gaps.PackageConflict, a.Ref+","+b.Ref, err.Error())
			}
		}
	}
}

func (u *universe) excludeEachOther(a, b request) bool {
	if a.candidates[0].name == b.candidates[0].name {
		return a.candidates[0] != b.candidates[0]
	}
	for _, x := range a.candidates {
		for _, y := range b.candidates {
			if !u.conflictsWith(x, y) && !u.conflictsWith(y, x) {
				return false
			}
		}
	}
	return true
}

// keep adds a solution. A dependency is put down to the first request that reaches it.
func (c *closure) keep(requests []request, picks map[string]*pick) {
	picked := func(candidates []*deb) *deb {
		isPicked := func(d *deb) bool { return picks[d.name] != nil && picks[d.name].deb == d }
		return candidates[slices.IndexFunc(candidates, isPicked)]
	}
	for _, r := range requests {
		c.add(picked(r.candidates), reason{r.Origin, r.Why})
	}
	seen := map[*deb]bool{}
	for _, r := range requests {
		for queue := []*deb{picked(r.candidates)}; len(queue) > 0; queue = queue[1:] {
			for _, wanted := range queue[0].depends {
				if d := picked(c.candidates(wanted)); !seen[d] {
					seen[d] = true
					queue = append(queue, d)
					c.add(d, reason{r.Origin, "needed by " + queue[0].name})
				}
			}
		}
	}
}

func (c *closure) add(d *deb, why reason) {
	if _, ok := c.reasons[d]; !ok {
		c.reasons[d] = why
		c.order = append(c.order, d)
		c.carried[d.name] = append(c.carried[d.name], d)
	}
}
