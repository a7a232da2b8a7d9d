package plan

import (
	"context"
	"io/fs"
	"slices"

	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/helm"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror"
	"github.com/spraycan/spraycan/overrides"
)

// findGaps adds the gaps that show only once the plan's artifacts are known.
func (p *planner) findGaps(ctx context.Context, source fs.FS) error {
	for _, cluster := range p.clusters {
		p.addFindings(cluster.Scan())
	}
	p.checkHelm()
	if source != nil {
		p.addOverridesGaps(ctx, source)
	}
	return p.scanGalaxy(ctx)
}

// addFindings adds the gap of each finding, unless the plan carries it or the spec leaves it out on purpose.
func (p *planner) addFindings(findings []kubespray.Finding) {
	for _, finding := range findings {
		named := finding.Need
		carried := slices.ContainsFunc(p.plan.Artifacts, func(need manifests.Need) bool {
			return need.Ref == named.Ref || named.Kind == manifests.KindImage && sameImage(need.Ref, named.Ref)
		})
		if !carried && !p.Spec.IsExternal(named) && !p.excludes(named) {
			p.plan.Gaps.Add(finding.Gap)
		}
	}
}

// excludes reports whether the spec leaves a need out for every architecture.
func (p *planner) excludes(need manifests.Need) bool {
	return slices.ContainsFunc(p.Spec.Exclude, func(e manifests.Exclusion) bool {
		return e.Arch == "" && e.Matches(need)
	})
}

func notCached(name string, err error) gap.Gap {
	return gap.Gap{
		ID:   "not-cached:" + secret.Redact(name),
		What: secret.Redact(err.Error()) + ", so this plan lacks the images that it names",
		Fix:  "plan once without --offline",
	}
}

// checkOfflineServers adds a gap for each mirror inside the air gap that the build would download from.
func (p *planner) checkOfflineServers() {
	needs := slices.Clone(p.plan.Wants.Downloads)
	for _, packages := range p.plan.Wants.Packages {
		for _, repo := range packages.Repos {
			needs = append(needs, manifests.Need{Kind: manifests.KindFile, Ref: repo.URL})
		}
	}
	for _, cluster := range p.clusters {
		for _, server := range cluster.OfflineServers() {
			unreachable := func(need manifests.Need) bool { return server.Serves(need.Ref) && !p.placesOnPurpose(need) }
			first := slices.IndexFunc(needs, unreachable)
			if first < 0 {
				continue
			}
			found := server.Gap(needs[first], p.Spec.Policy)
			p.plan.Gaps.Add(found)
			if !p.Spec.Waives(found.ID) && !p.RebuildsOldLock() {
				p.scans = slices.DeleteFunc(p.scans, func(scan *imageScan) bool { return unreachable(scan.need) })
			}
		}
	}
}

// placesOnPurpose reports whether the spec itself says where a need comes from, or that it is left out.
func (p *planner) placesOnPurpose(need manifests.Need) bool {
	for from, to := range p.Spec.Upstreams {
		if layout.Under(need.Ref, from) || layout.Under(need.Ref, to) {
			return true
		}
	}
	return need.Local || p.Spec.IsExternal(need) || p.excludes(need)
}

// addOverridesGaps makes the coverage check of a build ahead, on a lock that pins nothing yet.
func (p *planner) addOverridesGaps(ctx context.Context, source fs.FS) {
	lock := &manifests.Lock{Name: p.Spec.Name, Vars: p.Spec.Vars, Nodes: p.Spec.Nodes, Policy: p.Spec.Policy}
	if !p.RebuildsEarlierPlan() {
		lock.Planner = manifests.PlannerVersion
	}
	charts := map[manifests.Blob]manifests.Need{}
	for _, need := range p.plan.Artifacts {
		blob := manifests.Blob{Digest: need.Ref} // It only has to differ from the others.
		if need.Kind == manifests.KindChart {
			rendered := func(scan *imageScan) bool { return scan.need.Ref == need.Ref && scan.err == nil }
			if !slices.ContainsFunc(p.scans, rendered) {
				continue // That is reported already.
			}
			charts[blob] = need
		}
		lock.Artifacts = append(lock.Artifacts, manifests.Artifact{Need: need, Blob: blob})
	}
	in := overrides.Input{Lock: lock, Tree: source, Vault: p.Vault}
	in.Read = func(blob manifests.Blob) ([]byte, error) {
		if chart, isChart := charts[blob]; isChart {
			return p.Mirror.Read(ctx, chart)
		}
		return nil, nil // scanForImages has searched the manifests.
	}
	in.RenderChart = func(chart manifests.Artifact, release helm.Release) ([]byte, error) {
		return p.Mirror.Render(ctx, mirror.Release{
			Chart: chart.Need, Helm: pinnedHelm(p.clusters),
			Name: release.Name, Namespace: release.Namespace, Values: release.Values, KubeVersion: release.KubeVersion,
			APIs: release.APIs,
		})
	}
	for i, inventories := range p.Inventories() {
		in.Inventories = inventories
		p.plan.Gaps.Add(overrides.Gaps(in, p.clusters[i])...)
	}
}

// setWaivedAside moves the gaps that the spec waives from the plan's Gaps to its Waived.
func (p *planner) setWaivedAside() {
	p.plan.Gaps.Add(p.MirrorGaps.Take()...)
	found := p.plan.Gaps
	p.plan.Gaps = gap.List{}
	for _, g := range found {
		if p.Spec.Waives(g.ID) {
			p.plan.Waived = append(p.plan.Waived, g)
		} else {
			p.plan.Gaps = append(p.plan.Gaps, g)
		}
	}
}
