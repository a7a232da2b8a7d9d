package build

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
func (b *Builder) findGaps(ctx context.Context, plan *Plan, source fs.FS) error {
	for _, cluster := range plan.clusters {
		b.addFindings(plan, cluster.Scan())
	}
	b.checkHelm(plan)
	if source != nil {
		b.addOverridesGaps(ctx, plan, source)
	}
	return b.scanGalaxy(ctx, plan)
}

// addFindings passes over what the plan carries, and what the spec leaves out on purpose.
func (b *Builder) addFindings(plan *Plan, findings []kubespray.Finding) {
	for _, finding := range findings {
		named := finding.Need
		carried := slices.ContainsFunc(plan.Artifacts, func(need manifests.Need) bool {
			return need.Ref == named.Ref || named.Kind == manifests.KindImage && sameImage(need.Ref, named.Ref)
		})
		if !carried && !b.spec.IsExternal(named) && !b.excludes(named) {
			plan.Gaps.Add(finding.Gap)
		}
	}
}

// excludes reports whether the spec leaves a need out for every architecture.
func (b *Builder) excludes(need manifests.Need) bool {
	return slices.ContainsFunc(b.spec.Exclude, func(e manifests.Exclusion) bool { return e.Arch == "" && e.Matches(need) })
}

func notCached(name string, err error) gap.Gap {
	return gap.Gap{
		ID:   "not-cached:" + secret.Redact(name),
		What: secret.Redact(err.Error()) + ", so this plan lacks the images that it names",
		Fix:  "plan once without --offline",
	}
}

// checkOfflineServers adds a gap for each mirror inside the air gap that the build would download from.
func (b *Builder) checkOfflineServers(plan *Plan) {
	needs := slices.Clone(plan.wants.Downloads)
	for _, packages := range plan.wants.Packages {
		for _, repo := range packages.Repos {
			needs = append(needs, manifests.Need{Kind: manifests.KindFile, Ref: repo.URL})
		}
	}
	for _, cluster := range plan.clusters {
		for _, server := range cluster.OfflineServers() {
			unreachable := func(need manifests.Need) bool { return server.Serves(need.Ref) && !b.placesOnPurpose(need) }
			if !slices.ContainsFunc(needs, unreachable) {
				continue
			}
			found := server.Gap()
			plan.Gaps.Add(found)
			if !b.spec.Waives(found.ID) && !b.rebuildsOldLock() {
				plan.looks = slices.DeleteFunc(plan.looks, func(l *look) bool { return unreachable(l.need) })
			}
		}
	}
}

// placesOnPurpose reports whether the spec itself says where a need comes from, or that it is left out.
func (b *Builder) placesOnPurpose(need manifests.Need) bool {
	for from, to := range b.spec.Upstreams {
		if layout.Under(need.Ref, from) || layout.Under(need.Ref, to) {
			return true
		}
	}
	return b.spec.IsExternal(need) || b.excludes(need)
}

// addOverridesGaps makes the proof of [Builder.prove] ahead, on a lock that pins nothing yet.
func (b *Builder) addOverridesGaps(ctx context.Context, plan *Plan, source fs.FS) {
	lock := &manifests.Lock{Name: b.spec.Name, Vars: b.spec.Vars, Nodes: b.spec.Nodes, Policy: b.spec.Policy}
	charts := map[manifests.Blob]manifests.Need{}
	for _, need := range plan.Artifacts {
		blob := manifests.Blob{Digest: need.Ref} // It only has to differ from the others.
		if need.Kind == manifests.KindChart {
			if !slices.ContainsFunc(plan.looks, func(l *look) bool { return l.need.Ref == need.Ref && l.err == nil }) {
				continue // That is reported already.
			}
			charts[blob] = need
		}
		lock.Artifacts = append(lock.Artifacts, manifests.Artifact{Need: need, Blob: blob})
	}
	in := overrides.Input{Lock: lock, Tree: source, Vault: b.vault}
	in.Read = func(blob manifests.Blob) ([]byte, error) {
		if chart, isChart := charts[blob]; isChart {
			return b.mirror.Read(ctx, chart)
		}
		return nil, nil // lookInside has searched the manifests.
	}
	in.RenderChart = func(chart manifests.Artifact, release helm.Release) ([]byte, error) {
		return b.mirror.Render(ctx, mirror.Release{
			Chart: chart.Need, Helm: pinnedHelm(plan.clusters),
			Name: release.Name, Namespace: release.Namespace, Values: release.Values, KubeVersion: release.KubeVersion,
		})
	}
	for i, inventories := range b.inventories() {
		in.Inventories = inventories
		plan.Gaps.Add(overrides.Gaps(in, plan.clusters[i])...)
	}
}
