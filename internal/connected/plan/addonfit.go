package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/spraycan/spraycan/addons"
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/versions"
	"github.com/spraycan/spraycan/manifests"
)

// checkFit refuses an addon that cannot work on one of the plan's clusters.
func (p *planner) checkFit(a *addons.Addon) error {
	var problems []error
	retired := ""
	if a.Retired != "" {
		retired = " (" + a.Retired + ")"
		p.warnf("addon %s is retired: %s", a.Name, a.Retired)
	}
	// The range is that of the addon's own version. A retired project has no other that would do better.
	if a.Version != a.DefaultVersion && a.Retired == "" && a.Kubernetes != "" {
		p.checkOtherVersion(a)
		a.Kubernetes = ""
	}
	for _, version := range p.plan.KubeVersions {
		if version != "" && !a.Kubernetes.Allows(version) {
			problems = append(problems, fmt.Errorf("addon %s is for Kubernetes %s, and kube_version is %s%s; "+
				"change that, or drop the addon", a.Name, a.Kubernetes, version, retired))
		}
	}
	for _, image := range a.Unpublished {
		need := manifests.Need{Kind: manifests.KindImage, Ref: image}
		if !slices.ContainsFunc(p.Spec.Exclude, func(e manifests.Exclusion) bool { return e.Matches(need) }) {
			problems = append(problems, fmt.Errorf("addon %s runs the image %s, which no registry publishes; "+
				"build it, load it on the nodes, "+
				"and say so with `exclude: [{ref: %[2]q, reason: loaded on the nodes}]`", a.Name, image))
		}
	}
	for _, assertion := range a.Assert {
		for _, cluster := range p.clusters {
			if err := assertOn(cluster, assertion); err != nil {
				problems = append(problems, fmt.Errorf("addon %s: %w", a.Name, err))
				break
			}
		}
	}
	return errors.Join(problems...)
}

// checkOtherVersion adds a gap for each Kubernetes on which another version of an addon than its
// default is not known to work. The default's range applies to a patch release of it, and to an older
// release if the range has no upper bound.
func (p *planner) checkOtherVersion(a *addons.Addon) {
	distance, known := versions.Distance(a.DefaultVersion, a.Version)
	rangeApplies := known && (distance == 0 || distance < 0 && !a.Kubernetes.HasUpperBound())
	for _, version := range p.plan.KubeVersions {
		if version == "" || rangeApplies && a.Kubernetes.Allows(version) {
			continue
		}
		series := strings.TrimPrefix(semver.MajorMinor("v"+version), "v")
		p.plan.Gaps.Add(gap.Gap{
			ID: fmt.Sprintf("addon-kubernetes:%s@%s:%s", a.Name, a.Version, series),
			What: fmt.Sprintf("addon %s %s is not known to work on Kubernetes %s; only its version %s is known, for %s",
				a.Name, a.Version, series, a.DefaultVersion, a.Kubernetes),
			Fix: "use the default version, or check with the addon's project that this one supports that Kubernetes",
		})
	}
}

// assertOn tries a condition on the first control plane host, whose variables stand for the cluster's.
func assertOn(cluster *kubespray.Cluster, assertion addons.Assertion) error {
	holds, err := cluster.FirstTarget().Holds(assertion.That)
	if err != nil {
		return fmt.Errorf("assert `%s`: %w", assertion.That, err)
	}
	if !holds {
		advice := cmp.Or(assertion.Otherwise, "change the inventory, or drop the addon")
		return fmt.Errorf("`%s` does not hold: %s", assertion.That, advice)
	}
	return nil
}
