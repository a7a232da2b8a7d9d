package plan

import (
	"slices"

	"github.com/spraycan/spraycan/internal/clients"
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/manifests"
)

// client is a program that the site runs.
type client struct {
	name string
	// file returns the release that a cluster's kubespray pins for an architecture.
	file func(cluster *kubespray.Cluster, arch string) (manifests.File, bool)
}

func kubectlClient() client { return client{"kubectl", (*kubespray.Cluster).KubectlFile} }

func helmClient() client { return client{"helm", (*kubespray.Cluster).HelmFile} }

// planClients adds kubectl, and helm if asked, with which the site applies addons.
func (p *planner) planClients(helm bool) {
	wanted := []client{kubectlClient()}
	if helm {
		wanted = append(wanted, helmClient())
	}
	for _, c := range wanted {
		p.planClient(c, manifests.OriginAddon, "the site applies addons with "+c.name)
		if p.carries(c) {
			continue
		}
		missing := c.gap("addons need "+c.name, p.Spec.Site.Arch)
		if slices.ContainsFunc(p.clusters, (*kubespray.Cluster).InstallsCluster) {
			p.plan.Gaps.Add(missing)
		} else { // Such a bundle is for a cluster that was installed with other tools.
			p.warnf("%s, so the site's own is used; to carry one, %s", missing.What, missing.Fix)
		}
	}
}

// planHelm adds the helm with which the site renders kubespray's charts again, and the user installs other charts.
func (p *planner) planHelm() {
	if p.lacksHelm() {
		p.planClient(helmClient(), manifests.OriginRole, "the site checks kubespray's charts with helm")
	}
	if len(p.Spec.Extra.Charts) > 0 && !p.RebuildsEarlierPlan() && !p.carries(helmClient()) {
		p.planClient(helmClient(), manifests.OriginExtra, "extra.charts are installed with helm")
	}
}

// checkHelm adds a gap if kubespray pins no helm for the site, or the spec leaves it out.
func (p *planner) checkHelm() {
	if p.lacksHelm() {
		p.plan.Gaps.Add(helmClient().gap("the site needs helm to check kubespray's charts", p.Spec.Site.Arch))
	}
}

// lacksHelm reports whether kubespray installs a chart and the plan has no helm.
// A lock that predates gaps has none, and has to build as it is.
func (p *planner) lacksHelm() bool {
	return p.hasRoleChart() && !p.RebuildsOldLock() && !p.carries(helmClient())
}

func (p *planner) hasRoleChart() bool {
	return slices.ContainsFunc(p.plan.Wants.Downloads, func(need manifests.Need) bool {
		return need.Kind == manifests.KindChart && need.Origin == manifests.OriginRole
	})
}

// planClient adds a client for the site's architecture, in the version of each cluster.
func (p *planner) planClient(c client, origin manifests.Origin, why string) {
	for _, cluster := range p.clusters {
		if need, pinned := c.pinnedBy(cluster, p.Spec.Site.Arch); pinned {
			need.Origin = origin
			need.Why = why
			p.plan.Wants.Downloads = append(p.plan.Wants.Downloads, need)
		}
	}
}

func (p *planner) carries(c client) bool {
	fits := func(url string) bool { return clients.Version(c.name, p.Spec.Site.Arch, url) != "" }
	return slices.ContainsFunc(p.plan.Wants.Downloads, func(need manifests.Need) bool { return fits(need.Ref) }) ||
		slices.ContainsFunc(p.Spec.Extra.Files, func(file manifests.File) bool { return fits(file.URL) })
}

func (c client) gap(purpose, arch string) gap.Gap {
	return gap.Gap{
		ID:   "no-client:" + c.name,
		What: purpose + ", and none is carried for linux/" + arch,
		Fix:  "add " + clients.ExampleURL(c.name, arch) + " to extra.files",
	}
}

func (c client) pinnedBy(cluster *kubespray.Cluster, arch string) (manifests.Need, bool) {
	file, pinned := c.file(cluster, arch)
	// The helm of old releases needs a server, and an inventory may force another architecture.
	if !pinned || clients.Version(c.name, arch, file.URL) == "" {
		return manifests.Need{}, false
	}
	return manifests.Need{
		Kind:      manifests.KindFile,
		Ref:       secret.WithoutCredentials(file.URL),
		Checksum:  file.Checksum,
		Platforms: []string{"linux/" + arch},
	}, true
}

// pinnedHelm returns the helm that kubespray installs, for this machine, or nothing if it pins none.
func pinnedHelm(clusters []*kubespray.Cluster) manifests.File {
	for _, cluster := range clusters {
		if file, pinned := cluster.LocalHelmFile(); pinned {
			return file
		}
	}
	return manifests.File{}
}
