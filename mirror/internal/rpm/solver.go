package rpm

import (
	"fmt"
	"maps"
	"slices"
)

// maxSteps bounds one search. Real repositories take about one step for each package.
const maxSteps = 30_000

// solution is a set of packages that can be installed together, from nothing.
type solution struct {
	// causes has each package with the clause that brought it in.
	causes map[*pkg]*clause
	// inactive has the clauses that a further package could make apply.
	inactive []*clause
}

// deadEnd names packages that cannot all be installed, and tells why.
type deadEnd struct {
	culprits []*pkg
	chain    []*clause
}

// deadEnds files each dead end under each of its culprits.
type deadEnds map[*pkg][]*deadEnd

func (known deadEnds) add(end *deadEnd) {
	for _, p := range end.culprits {
		known[p] = append(known[p], end)
	}
}

// solver searches depth first, jumps back past choices that had no part in a dead end, and
// remembers each dead end. It finds a solution whenever there is one.
type solver struct {
	pool *pool
	// prefer marks packages that cost nothing more, as they are carried already.
	prefer func(*pkg) bool

	demands   map[*pkg][]*clause
	forbidden deadEnds

	// The rest belongs to one search. What it learns holds only for its goals.
	learned   deadEnds
	installed map[*pkg]*clause
	inactive  []*clause
	steps     int
}

func newSolver(pl *pool, prefer func(*pkg) bool) *solver {
	return &solver{pool: pl, prefer: prefer, demands: map[*pkg][]*clause{}, forbidden: deadEnds{}}
}

// solve extends base so that it meets the goals.
func (s *solver) solve(base solution, goals ...*clause) (solution, *deadEnd) {
	s.learned = deadEnds{}
	s.installed = map[*pkg]*clause{}
	s.steps = 0
	maps.Copy(s.installed, base.causes)
	if end := s.search(slices.Concat(goals, base.inactive)); end != nil {
		return base, end
	}
	return solution{s.installed, s.inactive}, nil
}

func (s *solver) exhausted() bool { return s.steps > maxSteps }

func (s *solver) has(p *pkg) bool { return s.installed[p] != nil }

func (s *solver) hasAll(packages []*pkg) bool {
	return !slices.ContainsFunc(packages, func(p *pkg) bool { return !s.has(p) })
}

func (s *solver) search(open []*clause) *deadEnd {
	open = slices.DeleteFunc(open, func(c *clause) bool { return slices.ContainsFunc(c.then, s.has) })
	goal := s.mostUrgent(open)
	if goal == nil {
		s.inactive = open
		return nil
	}
	failed := &deadEnd{culprits: slices.Clone(goal.when), chain: []*clause{goal}}
	for i, p := range s.candidates(goal) {
		end := s.try(p, goal, open)
		if end == nil || s.exhausted() || !slices.Contains(end.culprits, p) {
			return end
		}
		if i == 0 {
			failed.chain = append(failed.chain, end.chain...)
		}
		failed.culprits = append(failed.culprits, filter(end.culprits, func(other *pkg) bool {
			return other != p && !slices.Contains(failed.culprits, other)
		})...)
	}
	s.learned.add(failed)
	return failed
}

// mostUrgent returns a clause that does not hold: a request, so that dependencies settle for what
// is asked for anyway, or else one that leaves no choice of name, or else the oldest.
func (s *solver) mostUrgent(open []*clause) (oldest *clause) {
	for _, c := range open {
		switch {
		case !s.hasAll(c.when):
		case c.owner == nil || !c.isChoice():
			return c
		case oldest == nil:
			oldest = c
		}
	}
	return oldest
}

func (s *solver) candidates(goal *clause) []*pkg {
	if goal.owner == nil {
		return goal.then
	}
	return slices.Concat(filter(goal.then, s.prefer), filter(goal.then, func(p *pkg) bool { return !s.prefer(p) }))
}

// try installs p and searches on. At a dead end it takes p out again.
func (s *solver) try(p *pkg, cause *clause, open []*clause) *deadEnd {
	s.steps++
	if s.exhausted() {
		return &deadEnd{}
	}
	demands := s.demandsOf(p)
	s.installed[p] = cause
	end := s.knownDeadEnd(p)
	if end == nil {
		end = s.search(slices.Concat(open, demands))
	}
	if end != nil {
		delete(s.installed, p)
	}
	return end
}

// knownDeadEnd returns what is known to stand against p, which has just been installed.
func (s *solver) knownDeadEnd(p *pkg) *deadEnd {
	for _, other := range s.pool.byName[p.name] {
		// Only the two architectures of one version go side by side.
		sideBySide := other.isMultilib() != p.isMultilib() && other.evr == p.evr &&
			other.arch != "noarch" && p.arch != "noarch"
		if other != p && s.has(other) && !sideBySide {
			return &deadEnd{[]*pkg{p, other}, []*clause{{owner: p, verb: "cannot be installed beside", subject: other}}}
		}
	}
	for _, known := range [][]*deadEnd{s.forbidden[p], s.learned[p]} {
		if i := slices.IndexFunc(known, func(end *deadEnd) bool { return s.hasAll(end.culprits) }); i >= 0 {
			return known[i]
		}
	}
	return nil
}

// demandsOf returns the clauses of p that ask for something. Those that only forbid are dead ends.
func (s *solver) demandsOf(p *pkg) []*clause {
	demands, known := s.demands[p]
	if !known {
		for _, c := range s.pool.clausesOf(p) {
			if len(c.then) == 0 {
				s.forbidden.add(&deadEnd{c.when, []*clause{c}})
			} else {
				demands = append(demands, c)
			}
		}
		s.demands[p] = demands
	}
	return demands
}

// explain tells a dead end's chain, one step on each line.
func (s *solver) explain(end *deadEnd) (indented string) {
	for _, line := range s.stepsTo(end) {
		indented += "\n  " + line
	}
	return indented
}

// stepsTo returns the steps that lead to a dead end.
func (s *solver) stepsTo(end *deadEnd) (lines []string) {
	if len(end.chain) == 0 {
		return []string{fmt.Sprintf("the search gave up after %d steps", maxSteps)}
	}
	for _, c := range end.chain {
		if c.owner != nil {
			lines = append(lines, c.String())
		}
	}
	if last := end.chain[len(end.chain)-1]; len(last.then) == 0 && (last.owner == nil || last.verb == verbNeeds) {
		lines = append(lines, s.pool.explainAbsence(last.subject.String()))
	}
	return lines
}
