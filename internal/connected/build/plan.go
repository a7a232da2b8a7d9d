package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/sorted"
	"github.com/spraycan/spraycan/internal/versions"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror"
)

// Plan is what a bundle has to hold, and why.
type Plan struct {
	Kubespray string           `json:"kubespray"`
	Artifacts []manifests.Need `json:"artifacts"`
	// LeftOut is what the spec's exclude and external keep out of the bundle.
	LeftOut  []Omission `json:"leftOut,omitempty"`
	Warnings []string   `json:"warnings,omitempty"`
	// Gaps are those that the spec does not waive.
	Gaps   gap.List `json:"gaps"`
	Waived gap.List `json:"waived,omitempty"`

	wants    mirror.Wants
	addons   []manifests.LockedAddon
	clusters []*kubespray.Cluster
	// kubeVersions are those of the clusters, each once and without a "v".
	kubeVersions []string
	looks        []*look
	// looseEnds are what addons name in files that nothing searches. Their Why says where.
	looseEnds []manifests.Need
}

func (p *Plan) warnf(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(p.Warnings, warning) {
		p.Warnings = append(p.Warnings, warning)
	}
}

// Plan works out the plan. It fetches nothing but kubespray, and the charts and manifests to look inside.
func (b *Builder) Plan(ctx context.Context) (plan *Plan, err error) {
	err = b.healing(func() error {
		source, err := b.sourceToPlan(ctx)
		if err == nil {
			plan, err = b.plan(ctx, source)
		}
		return err
	})
	return plan, err
}

func (b *Builder) sourceToPlan(ctx context.Context) (fs.FS, error) {
	k := b.spec.Kubespray
	if k == nil {
		return nil, nil
	}
	if source, err := b.mirror.SourceInPlace(); source != nil {
		return source, err
	}
	_, source, err := b.mirror.Source(ctx)
	if errors.Is(err, mirror.ErrOffline) {
		return nil, nil
	}
	return source, err
}

// plan evaluates source, which is nil when there is no kubespray to look inside. When only some
// charts or manifests fail, it returns the rest of the plan with their errors.
func (b *Builder) plan(ctx context.Context, source fs.FS) (*Plan, error) {
	plan := &Plan{Artifacts: []manifests.Need{}}
	if k := b.spec.Kubespray; k != nil {
		plan.Kubespray = k.Version
		plan.Artifacts = append(plan.Artifacts, b.mirror.SourceNeed())
		if source == nil {
			plan.Gaps.Add(gap.Gap{
				ID:   "not-cached:kubespray",
				What: fmt.Sprintf("kubespray %s is not in the cache, so this plan lacks all that it needs", k.Version),
				Fix:  "plan once without --offline",
			})
		} else if err := b.planKubespray(plan, source); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(b.planAddons(ctx, plan), b.planExtras(plan)); err != nil {
		return nil, err
	}
	b.planHelm(plan)
	if err := b.findSecrets(plan); err != nil {
		return nil, err
	}
	b.applyAccept(plan)
	b.checkOfflineServers(plan)
	failures := b.lookInside(ctx, plan)
	if err := b.settle(plan); err != nil {
		return nil, errors.Join(failures, fault.Usage.Wrap(err))
	}
	requests, err := b.mirror.Requests(plan.wants)
	if err != nil {
		return nil, err
	}
	requests = b.withoutTokens(plan, slices.Concat(plan.Artifacts, requests))
	if plan.Artifacts, err = merge(slices.Concat(plan.wants.Downloads, requests)); err != nil {
		return nil, err
	}
	plan.addLooseEndGaps(b.spec.Policy)
	failures = errors.Join(failures, b.findGaps(ctx, plan, source))
	b.sortGaps(plan)
	for _, warning := range plan.Warnings {
		b.warnOnce(warning)
	}
	return plan, failures
}

func (b *Builder) planKubespray(plan *Plan, source fs.FS) error {
	tree, err := kubespray.Open(source)
	if err != nil {
		return fault.Usage.Errorf("kubespray %s: %w", cmp.Or(b.spec.Kubespray.Source, plan.Kubespray), err)
	}
	stated := statedVersion(source)
	b.checkStatedVersion(plan, stated)
	plan.Kubespray = cmp.Or(plan.Kubespray, stated, "unknown")
	if plan.wants.Requirements, err = fs.ReadFile(source, "requirements.txt"); err != nil && !b.spec.Controller.Disabled {
		return fault.Usage.Errorf("kubespray's Python requirements: %w; to bring your own Ansible, set `controller: false`", err)
	}
	var failures []error
	for _, inventories := range b.inventories() {
		failures = append(failures, b.planCluster(plan, tree, inventories))
	}
	return errors.Join(failures...)
}

// checkStatedVersion compares the spec's version with the one that a directory or tarball states.
// A site goes by the spec's when it judges an upgrade.
func (b *Builder) checkStatedVersion(plan *Plan, stated string) {
	// A fork that numbers its own versions has another major version, and so no distance.
	distance, _ := versions.Distance(stated, plan.Kubespray)
	if distance == 0 || b.mirror.FollowsVersion() {
		return
	}
	plan.Gaps.Add(gap.Gap{
		ID:   "kubespray-version:" + plan.Kubespray,
		What: fmt.Sprintf("kubespray.version is %s, but the source says in galaxy.yml that it is %s", plan.Kubespray, stated),
		Fix:  "correct kubespray.version or kubespray.source",
	})
}

// inventories returns those of each cluster. A spec that names none has one cluster, without any.
func (b *Builder) inventories() (clusters [][]string) {
	for _, inventory := range b.spec.Inventories {
		clusters = append(clusters, []string{b.spec.Path(inventory)})
	}
	if clusters == nil {
		return [][]string{nil}
	}
	return clusters
}

func (b *Builder) planCluster(plan *Plan, tree *kubespray.Tree, inventories []string) error {
	cluster, err := tree.Cluster(kubespray.Input{Inventories: inventories, Vault: b.vault, Vars: b.spec.Vars, Nodes: b.spec.Nodes})
	if err != nil {
		return fault.Usage.Wrap(err)
	}
	downloads, err := cluster.Plan()
	if err != nil {
		return fault.Usage.Wrap(err)
	}
	plan.wants.Downloads = append(plan.wants.Downloads, downloads.Needs...)
	version := []string{strings.TrimPrefix(downloads.KubeVersion, "v")}
	plan.clusters, plan.kubeVersions = append(plan.clusters, cluster), sorted.Set(slices.Concat(plan.kubeVersions, version))
	plan.lookLater(contents{origin: manifests.OriginRole, charts: downloads.Charts, manifests: downloads.Manifests}, b.platforms(plan), version)
	plan.Gaps.Add(downloads.Gaps...)
	plan.Gaps.Add(downloads.TreeGaps...)
	for _, warning := range downloads.Warnings {
		plan.warnf("%s", warning)
	}
	nodes, err := cluster.Packages()
	for _, node := range nodes {
		plan.addPackages(node)
	}
	return fault.Usage.Wrap(err)
}

func (b *Builder) planExtras(plan *Plan) error {
	extra := b.spec.Extra
	var charts []kubespray.Release
	var problems []error
	for _, chart := range extra.Charts {
		var err error
		chart.Values, err = b.values(chart.Values, chart.ValuesFile)
		charts, problems = append(charts, kubespray.Release{Chart: chart}), append(problems, err)
	}
	b.include(plan, contents{origin: manifests.OriginExtra, why: "extra.files", files: extra.Files})
	b.include(plan, contents{origin: manifests.OriginExtra, why: "extra.images", images: extra.Images})
	b.include(plan, contents{origin: manifests.OriginExtra, why: "extra.charts", charts: charts})
	b.include(plan, contents{origin: manifests.OriginExtra, why: "extra.packages", packages: extra.Packages})
	return errors.Join(problems...)
}

// platforms are those of the spec's nodes, and of any host that states an architecture of its own.
func (b *Builder) platforms(plan *Plan) (platforms []string) {
	for _, node := range b.spec.Nodes {
		platforms = append(platforms, "linux/"+node.Arch)
	}
	for _, need := range plan.wants.Downloads {
		if need.Kind == manifests.KindImage {
			platforms = append(platforms, need.Platforms...)
		}
	}
	if len(platforms) == 0 {
		return []string{"linux/amd64"}
	}
	return sorted.Set(platforms)
}
