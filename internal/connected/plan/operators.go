package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/imagescan"
	"github.com/spraycan/spraycan/internal/sorted"
	"github.com/spraycan/spraycan/manifests"
)

// addOperands adds to the scans the images that operators will run. An operator has a gap if some
// cannot be named, and the user has not listed them. No scan's images may be in the plan yet.
func (p *planner) addOperands() {
	scanOf := map[*imagescan.Findings]*imageScan{}
	var all []*imagescan.Findings
	for _, scan := range p.scans {
		if scan.err == nil {
			scanOf[scan.found] = scan
			all = append(all, scan.found)
		}
	}
	var systems []string
	for _, node := range p.Spec.Nodes {
		if node.OS != "" {
			systems = append(systems, node.OS)
		}
	}
	unknown := slices.DeleteFunc(imagescan.AddOperands(all, sorted.Set(systems)), func(u imagescan.Unknown) bool {
		return p.lists(u, scanOf[u.In])
	})
	for _, u := range unknown {
		p.addRecentGap(operatorGap(u, unknown, scanOf[u.In]))
	}
}

// lists reports whether the spec or an addon lists an image of the name that an operator needs.
// Where not even that is known, any image that its own addon lists will do.
func (p *planner) lists(unknown imagescan.Unknown, scan *imageScan) bool {
	name := imagescan.Name(unknown.Pattern)
	return slices.ContainsFunc(p.plan.Wants.Downloads, func(need manifests.Need) bool {
		isUsers := need.Origin == manifests.OriginAddon || need.Origin == manifests.OriginExtra
		if need.Kind != manifests.KindImage || !isUsers {
			return false
		}
		if name == "" || strings.Contains(name, "<") {
			return need.Origin == manifests.OriginAddon && need.Why == scan.need.Why
		}
		return imagescan.Name(need.Ref) == name
	})
}

// operatorGap returns the gap of an operator, with all of its images that are unknown.
func operatorGap(first imagescan.Unknown, all []imagescan.Unknown, scan *imageScan) gap.Gap {
	var patterns []string
	for _, unknown := range all {
		if unknown.Operator == first.Operator && unknown.Pattern != "" {
			patterns = append(patterns, unknown.Pattern)
		}
	}
	found := gap.Gap{ID: "operator-images:" + first.Operator}
	where := scan.need.Why + ": " + scan.name
	const list = "under extra.images or the addon's images"
	if len(patterns) == 0 {
		found.What = fmt.Sprintf("%s lets %s create workloads, and names no image for them", where, first.Operator)
		found.Fix = "look up in its documentation which images it starts, list them " + list + ", and accept this gap"
		return found
	}
	names := strings.Join(sorted.Set(patterns), ", ")
	found.What = fmt.Sprintf("%s: the operator %s runs images whose names the plan cannot complete: %s",
		where, first.Operator, names)
	found.Fix = "list those that you need " + list + ", with each <…> filled in"
	if strings.Contains(names, "<os>") {
		found.Fix = "give the spec's nodes an os; or " + found.Fix
	}
	return found
}

// addRecentGap adds a gap that came with v0.3.0. An earlier lock could not waive it, and is built as it was.
func (p *planner) addRecentGap(found gap.Gap) {
	if p.RebuildsEarlierPlan() {
		p.warnf("%s; the lock is from before this was a gap, and the next `spraycan lock` stops at it", found.What)
	} else {
		p.plan.Gaps.Add(found)
	}
}
