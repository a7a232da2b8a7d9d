package plan

import (
	"cmp"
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
)

// planKubespray adds what a release of kubespray needs for each of the spec's clusters.
func (p *planner) planKubespray(source fs.FS) error {
	tree, err := kubespray.Open(source)
	if err != nil {
		return fault.Usage.Errorf("kubespray %s: %w", cmp.Or(p.Spec.Kubespray.Source, p.plan.Kubespray), err)
	}
	stated := kubespray.StatedVersion(source)
	p.checkStatedVersion(stated)
	p.plan.Kubespray = cmp.Or(p.plan.Kubespray, stated, "unknown")
	p.plan.Wants.Requirements, err = fs.ReadFile(source, "requirements.txt")
	if err != nil && !p.Spec.Controller.Disabled {
		return fault.Usage.Errorf("kubespray's Python requirements: %w; "+
			"to bring your own Ansible, set `controller: false`", err)
	}
	p.checkNodePythons(tree)
	var failures []error
	for _, inventories := range p.Inventories() {
		failures = append(failures, p.planCluster(tree, inventories))
	}
	return errors.Join(failures...)
}

// checkStatedVersion compares the spec's version with the one that a directory or tarball states.
// A site goes by the spec's when it judges an upgrade.
func (p *planner) checkStatedVersion(stated string) {
	// A fork that numbers its own versions has another major version, and so no distance.
	distance, _ := versions.Distance(stated, p.plan.Kubespray)
	if distance == 0 || p.Mirror.FollowsVersion() {
		return
	}
	p.plan.Gaps.Add(gap.Gap{
		ID: "kubespray-version:" + p.plan.Kubespray,
		What: fmt.Sprintf("kubespray.version is %s, but the source says in galaxy.yml that it is %s",
			p.plan.Kubespray, stated),
		Fix: "correct kubespray.version or kubespray.source",
	})
}

// checkNodePythons adds the gaps of nodes that cannot run the tree's Ansible. A lock that is built again
// has waived them, or is from before they were gaps.
func (p *planner) checkNodePythons(tree *kubespray.Tree) {
	for _, found := range tree.PythonGaps(p.Spec.Nodes) {
		if p.Locked && !p.Spec.Waives(found.ID) {
			p.warnf("%s", found.Warning())
		} else {
			p.plan.Gaps.Add(found)
		}
	}
}

func (p *planner) planCluster(tree *kubespray.Tree, inventories []string) error {
	input := kubespray.Input{
		Inventories: inventories, Vault: p.Vault, Vars: p.Spec.Vars, Nodes: p.Spec.Nodes, Policy: p.Spec.Policy,
	}
	cluster, err := tree.Cluster(input)
	if err != nil {
		return fault.Usage.Wrap(err)
	}
	downloads, err := cluster.Plan()
	if err != nil {
		return fault.Usage.Wrap(err)
	}
	p.withholdVaulted(cluster, downloads)
	p.plan.Wants.Downloads = append(p.plan.Wants.Downloads, downloads.Needs...)
	version := []string{strings.TrimPrefix(downloads.KubeVersion, "v")}
	p.clusters = append(p.clusters, cluster)
	p.plan.KubeVersions = sorted.Set(slices.Concat(p.plan.KubeVersions, version))
	fromRoles := contents{origin: manifests.OriginRole, charts: downloads.Charts, manifests: downloads.Manifests}
	p.queueScans(fromRoles, p.platforms(), version)
	p.plan.Gaps.Add(downloads.Gaps...)
	p.plan.Gaps.Add(downloads.TreeGaps...)
	for _, warning := range downloads.Warnings {
		p.warnf("%s", warning)
	}
	nodes, err := cluster.Packages()
	for _, node := range nodes {
		p.addPackages(node)
	}
	return fault.Usage.Wrap(err)
}
