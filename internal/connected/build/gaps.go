package build

import (
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/gap"
)

// sortGaps moves the gaps that the spec waives from the plan's Gaps to its Waived.
func (b *Builder) sortGaps(plan *Plan) {
	plan.Gaps.Add(b.gaps.Take()...)
	found := plan.Gaps
	plan.Gaps = gap.List{}
	for _, g := range found {
		if b.spec.Waives(g.ID) {
			plan.Waived = append(plan.Waived, g)
		} else {
			plan.Gaps = append(plan.Gaps, g)
		}
	}
}

// rebuildsOldLock reports whether this is `build --locked` of a lock that predates gaps. Such a
// lock was settled when it was written, and can record no waiver.
func (b *Builder) rebuildsOldLock() bool { return b.locked && b.earlier.PredatesGaps() }

// stopAt returns, as one error, the gaps that may not pass.
func (b *Builder) stopAt(gaps gap.List) error {
	gaps = b.spec.Unwaived(gaps)
	if b.rebuildsOldLock() {
		var tolerated gap.List
		gaps, tolerated = b.earlier.Judge(gaps)
		for _, g := range tolerated {
			b.warnOnce(g.What + "; the lock is from before this was a gap, and the next `spraycan lock` stops at it")
		}
	}
	return fault.Usage.Wrap(gaps.Err())
}

// warnOnce keeps a command that makes several plans from repeating itself.
func (b *Builder) warnOnce(warning string) {
	if !b.warned[warning] {
		b.warned[warning] = true
		b.log.Warnf("%s", warning)
	}
}
