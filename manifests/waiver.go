package manifests

import (
	"slices"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/gap"
)

// Waiver lets one gap pass.
type Waiver struct {
	Gap    string `yaml:"gap" json:"gap"`
	Reason string `yaml:"reason" json:"reason"`
}

// Waives reports whether the gap with this ID may pass.
func (p Policy) Waives(id string) bool {
	return slices.ContainsFunc(p.Waive, func(w Waiver) bool { return w.Gap == id })
}

// Unwaived returns the gaps that may not pass.
func (p Policy) Unwaived(gaps gap.List) gap.List {
	return slices.DeleteFunc(slices.Clone(gaps), func(g gap.Gap) bool { return p.Waives(g.ID) })
}

// PredatesGaps reports whether the lock was written before spraycan had gaps. Later locks have a
// waive list, even if it is empty.
func (l *Lock) PredatesGaps() bool { return l.Waive == nil }

// Judge drops the gaps that the lock waives. It returns those that stop a command, and those that
// are tolerated because the lock predates gaps, and so had no way to waive them.
func (l *Lock) Judge(gaps gap.List) (stopping, tolerated gap.List) {
	for _, g := range l.Unwaived(gaps) {
		if l.PredatesGaps() && !g.Always {
			tolerated = append(tolerated, g)
		} else {
			stopping = append(stopping, g)
		}
	}
	return stopping, tolerated
}

// CheckGaps fails for the gaps that stop a command inside the air gap, and warns of those that are tolerated.
func (l *Lock) CheckGaps(gaps gap.List, warnf func(format string, args ...any)) error {
	stopping, tolerated := l.Judge(gaps)
	for _, g := range tolerated {
		warnf("%s", g.Warning())
	}
	return fault.Missing.Wrap(stopping.Err())
}
