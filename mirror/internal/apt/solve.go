package apt

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// maxTries bounds a search. Real requests try about one package for each that they keep.
const maxTries = 200_000

// goal is something that a solution must hold: one of its candidates.
type goal struct {
	owner      *pick // nil for a request
	text       fmt.Stringer
	candidates []*deb
}

// pick is a package in the solution, and the goal that put it there.
type pick struct {
	*deb
	goal goal
}

// deadEnd says why a search failed, and which picks are to blame. The search jumps back over all
// others, so an unrelated choice is never tried again in vain.
type deadEnd struct {
	reason   string
	culprits map[*pick]bool
}

// solver finds packages that can be installed together on a machine that has none.
type solver struct {
	*universe
	// carried are versions that the bundle has in any case. apt takes the newest that it sees, so
	// no other version of those names may be picked.
	carried map[string][]*deb

	picks  map[string]*pick
	banned map[*deb][]*pick
	// Goals that leave no choice of name go first, as they often settle the others.
	plain, open []goal
	tries       int
}

func (u *universe) solve(requests []goal, carried map[string][]*deb) (map[string]*pick, error) {
	s := &solver{universe: u, carried: carried, picks: map[string]*pick{}, banned: map[*deb][]*pick{}}
	s.plain = slices.Clone(requests)
	if end := s.search(0, 0); end != nil {
		return nil, errors.New(end.reason)
	}
	return s.picks, nil
}

// search meets the goals from these places in the two queues on.
func (s *solver) search(plain, open int) *deadEnd {
	for {
		var next goal
		switch {
		case plain < len(s.plain):
			next = s.plain[plain]
			plain++
		case open < len(s.open):
			next = s.open[open]
			open++
		default:
			return nil
		}
		if !slices.ContainsFunc(next.candidates, s.has) {
			return s.choose(next, plain, open)
		}
	}
}

func (s *solver) has(d *deb) bool { return s.picks[d.name] != nil && s.picks[d.name].deb == d }

func (s *solver) choose(g goal, plain, open int) *deadEnd {
	end := &deadEnd{culprits: map[*pick]bool{g.owner: true}}
	for _, candidate := range s.allowed(g.candidates) {
		if blocker := s.blocker(candidate); blocker != nil {
			end.culprits[blocker] = true
			continue
		}
		s.tries++
		if s.tries > maxTries {
			const cure = "pin a version or name an alternative in extra.packages"
			return &deadEnd{reason: fmt.Sprintf("%s: no solution after %d tries; %s", g.chain(), maxTries, cure)}
		}
		p := &pick{candidate, g}
		undo := s.take(p)
		deeper := s.search(plain, open)
		if deeper == nil {
			return nil
		}
		undo()
		if !deeper.culprits[p] {
			return deeper
		}
		delete(deeper.culprits, p)
		maps.Copy(end.culprits, deeper.culprits)
		if end.reason == "" {
			end.reason = deeper.reason
		}
	}
	if end.reason == "" {
		end.reason = g.chain() + ", " + s.whyNoCandidate(g)
	}
	return end
}

// allowed puts what is already carried first, and drops its other versions.
func (s *solver) allowed(candidates []*deb) []*deb {
	var carried, fresh []*deb
	for _, d := range candidates {
		if versions := s.carried[d.name]; len(versions) == 0 {
			fresh = append(fresh, d)
		} else if slices.Contains(versions, d) {
			carried = append(carried, d)
		}
	}
	return append(carried, fresh...)
}

// blocker returns a pick that d cannot be installed with.
func (s *solver) blocker(d *deb) *pick {
	if other := s.picks[d.name]; other != nil {
		return other
	}
	if by := s.banned[d]; len(by) > 0 {
		return by[0]
	}
	for _, r := range d.withRelations().conflicts {
		for _, other := range s.matching(r) {
			if s.has(other) {
				return s.picks[other.name]
			}
		}
	}
	return nil
}

func (s *solver) take(p *pick) (undo func()) {
	plain := len(s.plain)
	open := len(s.open)
	s.picks[p.name] = p
	var banned []*deb
	for _, r := range p.withRelations().conflicts {
		banned = append(banned, s.matching(r)...)
	}
	for _, d := range banned {
		s.banned[d] = append(s.banned[d], p)
	}
	for _, wanted := range p.depends {
		g := goal{p, wanted, s.candidates(wanted)}
		if slices.ContainsFunc(g.candidates, func(d *deb) bool { return d.name != g.candidates[0].name }) {
			s.open = append(s.open, g)
		} else {
			s.plain = append(s.plain, g)
		}
	}
	return func() {
		delete(s.picks, p.name)
		s.plain = s.plain[:plain]
		s.open = s.open[:open]
		for _, d := range banned {
			s.banned[d] = s.banned[d][:len(s.banned[d])-1]
		}
	}
}

// chain leads from a request to the goal: "curl 8.1 -> libcurl4 8.1 -> libssl3 (>= 3)".
func (g goal) chain() string {
	if g.owner == nil {
		return g.text.String() + " is asked for"
	}
	return g.owner.chain() + " -> " + g.text.String()
}

func (p *pick) chain() string {
	if p.goal.owner == nil {
		return p.String()
	}
	return p.goal.owner.chain() + " -> " + p.String()
}

// whyNoCandidate says why none of a goal's candidates could even be tried.
func (s *solver) whyNoCandidate(g goal) string {
	if allowed := s.allowed(g.candidates); len(allowed) > 0 {
		d := allowed[0]
		blocker := s.blocker(d)
		if blocker.name == d.name {
			return "but another version is needed: " + blocker.chain()
		}
		return fmt.Sprintf("but %s conflicts with %s", d, blocker.chain())
	}
	if len(g.candidates) > 0 {
		return "but the bundle has " + join(s.carried[g.candidates[0].name], ", ")
	}
	var others []string
	wanted, _ := g.text.(dependency)
	for _, r := range wanted {
		if versions := s.versions[r.name]; len(versions) > 0 {
			others = append(others, listNewest(versions))
		}
	}
	if len(others) > 0 {
		return "but the repositories have only " + strings.Join(others, ", ")
	}
	return "which no repository has"
}

// listNewest lists the first few versions, as a vendor may keep hundreds.
func listNewest(versions []*deb) string {
	const shown = 5
	if len(versions) > shown {
		return fmt.Sprintf("%s and %d older", join(versions[:shown], ", "), len(versions)-shown)
	}
	return join(versions, ", ")
}
