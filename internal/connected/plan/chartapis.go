package plan

import (
	"context"
	"fmt"
	"slices"

	"github.com/spraycan/spraycan/manifests"
)

// renderWithCRDs renders those charts again that may ask for the CRDs of other charts and manifests.
// A chart is installed with the CRDs that come before it, and may be upgraded with all of them.
func (p *planner) renderWithCRDs(ctx context.Context) {
	if p.RebuildsEarlierPlan() {
		return
	}
	asked := map[*imageScan][]string{}
	for i, scan := range p.scans {
		// kubespray's charts are checked at the site too, where only the built-in APIs are known.
		if scan.chart == nil || scan.need.Origin == manifests.OriginRole {
			continue
		}
		asked[scan] = scan.chart.MayAskFor(apisOf(slices.Concat(p.scans[:i], p.manifestsBeside(scan))))
		if len(asked[scan]) > 0 {
			*scan = *p.searchAgain(ctx, *scan, asked[scan])
		}
	}
	all := apisOf(p.scans)
	for _, scan := range p.scans {
		if scan.chart == nil {
			continue
		}
		if apis := scan.chart.MayAskFor(all); len(apis) > len(asked[scan]) {
			scan.addLater(p.searchAgain(ctx, *scan, apis))
		}
	}
}

// manifestsBeside returns the manifests of a chart's own addon, whose CRDs are applied before its charts.
func (p *planner) manifestsBeside(chart *imageScan) (beside []*imageScan) {
	for _, scan := range p.scans {
		if scan.need.Kind == manifests.KindFile && scan.need.Why == chart.need.Why {
			beside = append(beside, scan)
		}
	}
	return beside
}

func apisOf(scans []*imageScan) (apis []string) {
	for _, scan := range scans {
		if scan.err == nil {
			apis = append(apis, scan.found.APIs...)
		}
	}
	return apis
}

// searchAgain returns a copy of a chart's scan, searched with these APIs beside the built-in ones.
func (p *planner) searchAgain(ctx context.Context, scan imageScan, apis []string) *imageScan {
	scan.err = p.search(ctx, &scan, apis)
	return &scan
}

// addLater takes in what the chart runs once all CRDs of the plan are there.
func (scan *imageScan) addLater(later *imageScan) {
	switch {
	case later.err != nil:
	case scan.err == nil:
		scan.found.Add(later.found)
		scan.text += later.text
	case scan.need.Origin == manifests.OriginExtra: // The user installs these, in any order.
		*scan = *later
	case scan.need.Origin == manifests.OriginAddon:
		scan.err = fmt.Errorf("%s: %s needs a kind that is defined only after it is installed; "+
			"name the addon that defines it under `requires`, or put that chart first (%w)",
			scan.need.Why, scan.name, scan.err)
	}
}
