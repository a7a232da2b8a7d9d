package project

import (
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/gap"
)

// RebuildsOldLock reports whether this is `build --locked` of a lock that predates gaps.
// Such a lock cannot record a waiver, so it is built as it was.
func (p *Project) RebuildsOldLock() bool { return p.Locked && p.Earlier.PredatesGaps() }

// RebuildsEarlierPlan reports whether this is `build --locked` of a lock from before v0.3.0.
// The rules of its time decide what it needs, and a gap that came later only warns.
func (p *Project) RebuildsEarlierPlan() bool { return p.Locked && p.Earlier.PredatesPlanner() }

// CheckGaps returns, as one error, the gaps that stop a lock or a build.
func (p *Project) CheckGaps(gaps gap.List) error {
	gaps = p.Spec.Unwaived(gaps)
	if p.RebuildsOldLock() {
		var tolerated gap.List
		gaps, tolerated = p.Earlier.Judge(gaps)
		for _, g := range tolerated {
			p.WarnOnce(g.What + "; the lock is from before this was a gap, and the next `spraycan lock` stops at it")
		}
	}
	return fault.Usage.Wrap(gaps.Err())
}
