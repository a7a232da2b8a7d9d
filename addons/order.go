package addons

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/text"
)

// Order puts each addon after those that it requires, and otherwise keeps the given order. Its
// error names every cycle, missing requirement and repeated name.
func Order(addons []*Addon) ([]*Addon, error) {
	s := &sorter{byName: map[string]*Addon{}}
	for _, addon := range addons {
		if s.byName[addon.Name] != nil {
			s.reportf("two addons are named %s; rename one, or list only one", addon.Name)
		}
		s.byName[addon.Name] = addon
		s.names = append(s.names, addon.Name)
	}
	for _, addon := range addons {
		s.visit(addon, nil)
	}
	if len(s.problems) > 0 {
		return nil, errors.Join(s.problems...)
	}
	return s.sorted, nil
}

type sorter struct {
	byName   map[string]*Addon
	names    []string
	sorted   []*Addon
	problems []error
}

func (s *sorter) reportf(format string, args ...any) {
	s.problems = append(s.problems, fmt.Errorf(format, args...))
}

// visit adds an addon after those that it requires. Trail is the chain of requirements that led to it.
func (s *sorter) visit(addon *Addon, trail []string) {
	if slices.Contains(s.sorted, addon) {
		return
	}
	if start := slices.Index(trail, addon.Name); start >= 0 {
		s.reportf("addons require each other in a cycle: %s -> %s; remove one of these requirements",
			strings.Join(trail[start:], " -> "), addon.Name)
		return
	}
	for _, name := range addon.Requires {
		if required := s.byName[name]; required != nil {
			s.visit(required, append(trail, addon.Name))
		} else {
			s.reportf("addon %s requires %s, which is not among the spec's addons; add it there%s",
				addon.Name, name, text.DidYouMean(name, s.names))
		}
	}
	s.sorted = append(s.sorted, addon)
}
