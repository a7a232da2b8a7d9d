package plan

import (
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/manifests"
)

// withholdVaulted makes a gap of each vaulted value in a download's URL that may be a secret. Unless
// the spec waives it, it takes the download out of the cluster's plan, before anything fetches or prints it.
func (p *planner) withholdVaulted(cluster *kubespray.Cluster, downloads *kubespray.Plan) {
	var withheld []string
	for _, need := range downloads.Needs {
		gaps := cluster.VaultedIn(need.Ref)
		if len(gaps) == 0 || p.isNeverLocked(need) {
			continue
		}
		p.plan.Gaps.Add(gaps...)
		if len(p.Spec.Unwaived(gaps)) > 0 {
			withheld = append(withheld, need.Ref)
		}
	}
	if len(withheld) == 0 {
		return
	}
	shows := func(text string) bool {
		return slices.ContainsFunc(withheld, func(ref string) bool { return strings.Contains(text, ref) })
	}
	downloads.Needs = slices.DeleteFunc(downloads.Needs, func(need manifests.Need) bool { return shows(need.Ref) })
	downloads.Manifests = slices.DeleteFunc(downloads.Manifests, func(m kubespray.Manifest) bool {
		return shows(m.URL)
	})
	downloads.Charts = slices.DeleteFunc(downloads.Charts, func(r kubespray.Release) bool { return shows(r.Ref()) })
	downloads.Gaps = slices.DeleteFunc(downloads.Gaps, func(g gap.Gap) bool { return shows(g.What) })
	downloads.Warnings = slices.DeleteFunc(downloads.Warnings, shows)
}

// isNeverLocked reports whether the spec's external or exclude keeps a need out of the lock.
func (p *planner) isNeverLocked(need manifests.Need) bool {
	return p.Spec.IsExternal(need) || slices.ContainsFunc(p.Spec.Exclude, func(exclusion manifests.Exclusion) bool {
		_, excluded := exclusion.Apply(need)
		return excluded && exclusion.Arch == ""
	})
}
