package galaxy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const maxSteps = 20_000

// constraint is a range of versions that a collection must lie in.
type constraint struct {
	name    string
	written string
	allowed versionRange
	server  string
	// only is set when the constraint names a file or repository, and so one candidate.
	only *candidate
	// by is the collection that makes it. Where there is none, why says who does.
	by  *candidate
	why string
}

func (d constraint) reason() string {
	if d.by != nil {
		return "a dependency of collection " + d.by.name + " " + d.by.version
	}
	return d.why
}

func (d constraint) isMetBy(c *candidate) bool {
	return (d.only == nil || d.only == c) && d.allowed.allows(c.version)
}

// catalog is what the solver asks of the world.
type catalog interface {
	// versions lists a collection, newest first, on one server or on all for "".
	versions(name, server string) ([]*candidate, error)
	dependencies(*candidate) ([]constraint, error)
}

// pins are the versions chosen so far, by collection.
type pins map[string]*candidate

// blame is a set of collections whose pins cannot all be part of a solution.
type blame map[string]bool

// everyone is in a blame that does not know its members.
const everyone = "*"

// solver searches in ansible-galaxy's order: the collection with the fewest candidates first, at
// its newest, and pinned anew when a later one rules that out. After a dead end it goes straight
// back to a choice that had a part in it.
type solver struct {
	catalog
	roots    []constraint
	steps    int
	onPath   map[*candidate]bool
	conflict error // the first, which is about the newest versions
}

// choice is a collection of a solution, and the first constraint for it.
type choice struct {
	*candidate
	why string
}

func solve(c catalog, roots []constraint) ([]choice, error) {
	s := &solver{catalog: c, roots: roots, onPath: map[*candidate]bool{}}
	// Whatever the file itself gets wrong is reported all at once.
	names, constraints, _ := s.constraints(nil) // with no pins there is nothing to look up
	var problems []error
	for _, name := range names {
		candidates, err := s.candidates(name, constraints[name])
		if err == nil && len(candidates) == 0 {
			err = s.explain(name, constraints[name])
		}
		problems = append(problems, err)
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	solution, blamed, err := s.search(pins{})
	if err == nil && blamed != nil {
		err = cmp.Or(s.conflict, errors.New("the collections' dependencies rule each other out; pin their versions"))
	}
	return solution, err
}

// constraints returns the collections that the roots reach through the pins, in order of discovery.
func (s *solver) constraints(chosen pins) (names []string, byName map[string][]constraint, err error) {
	byName = map[string][]constraint{}
	for queue := slices.Clone(s.roots); len(queue) > 0; queue = queue[1:] {
		d := queue[0]
		byName[d.name] = append(byName[d.name], d)
		if len(byName[d.name]) > 1 {
			continue
		}
		names = append(names, d.name)
		if chosen[d.name] != nil {
			more, err := s.dependencies(chosen[d.name])
			if err != nil {
				return nil, nil, err
			}
			queue = append(queue, more...)
		}
	}
	return names, byName, nil
}

func meetsAll(c *candidate, constraints []constraint) bool {
	return c != nil && !slices.ContainsFunc(constraints, func(d constraint) bool { return !d.isMetBy(c) })
}

func (s *solver) offered(name string, constraints []constraint) ([]*candidate, error) {
	if i := slices.IndexFunc(constraints, func(d constraint) bool { return d.only != nil }); i >= 0 {
		return []*candidate{constraints[i].only}, nil
	}
	return s.versions(name, constraints[0].server)
}

// candidates has a pre-release only where it is named exactly, or there is nothing else.
func (s *solver) candidates(name string, constraints []constraint) ([]*candidate, error) {
	all, err := s.offered(name, constraints)
	hasStable := slices.ContainsFunc(all, func(c *candidate) bool { return !isPrerelease(c.version) })
	return slices.DeleteFunc(slices.Clone(all), func(c *candidate) bool {
		pinned := slices.ContainsFunc(constraints, func(d constraint) bool { return d.allowed.pins(c.version) })
		return !meetsAll(c, constraints) || hasStable && isPrerelease(c.version) && !pinned
	}), err
}

// search returns a solution, or else a blame.
func (s *solver) search(chosen pins) ([]choice, blame, error) {
	s.steps++
	if s.steps > maxSteps {
		err := fmt.Errorf("no set of collections found in %d steps; pin more of their versions", maxSteps)
		return nil, nil, errors.Join(err, s.conflict)
	}
	names, constraints, err := s.constraints(chosen)
	if err != nil {
		return nil, nil, err
	}
	var solution []choice
	var next string
	var fewest []*candidate
	for _, name := range names {
		if meetsAll(chosen[name], constraints[name]) {
			solution = append(solution, choice{chosen[name], constraints[name][0].reason()})
			continue
		}
		candidates, err := s.candidates(name, constraints[name])
		if err != nil {
			return nil, nil, err
		}
		if next == "" || len(candidates) < len(fewest) {
			next = name
			fewest = candidates
		}
	}
	if next == "" {
		return solution, nil, nil
	}
	if len(fewest) == 0 && s.conflict == nil {
		s.conflict = s.explain(next, constraints[next])
	}
	return s.try(chosen, next, fewest, constraints[next])
}

func (s *solver) try(
	chosen pins, name string, candidates []*candidate, constraints []constraint,
) ([]choice, blame, error) {
	blamed := blame{}
	for _, c := range candidates {
		if s.onPath[c] { // pinned before and given up: this would go round in a circle
			blamed[everyone] = true
			continue
		}
		attempt := maps.Clone(chosen)
		attempt[name] = c
		s.onPath[c] = true
		solution, cause, err := s.search(attempt)
		delete(s.onPath, c)
		if cause == nil || !cause[name] && !cause[everyone] {
			return solution, cause, err
		}
		maps.Copy(blamed, cause)
	}
	delete(blamed, name)
	for _, d := range constraints {
		if d.by != nil {
			blamed[d.by.name] = true
		}
	}
	return nil, blamed, nil
}

func (s *solver) explain(name string, constraints []constraint) error {
	var asked []string
	for _, d := range constraints {
		asked = append(asked, fmt.Sprintf("%s (%s)", cmp.Or(d.written, "*"), d.reason()))
	}
	all, _ := s.offered(name, constraints) // the caller has looked them up already
	if len(all) == 0 {
		return fmt.Errorf("collection %s (%s) is on no server that was searched; check its spelling and `source`",
			name, constraints[0].reason())
	}
	return fmt.Errorf("collection %s has no version that is %s; its versions run from %s to %s, "+
		"and a pre-release counts only where it is named exactly",
		name, strings.Join(asked, " and "), all[len(all)-1].version, all[0].version)
}
