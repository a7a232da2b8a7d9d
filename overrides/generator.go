package overrides

import (
	"fmt"
	"slices"

	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/helm"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/coverage"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/secret/vault"
	"github.com/spraycan/spraycan/manifests"
)

// generator holds what the settings of all hosts share.
type generator struct {
	Input
	bundle coverage.Bundle
	tree   *kubespray.Tree
	// images, packaged and digests are worked out from the lock once, as every host asks for them.
	images   []string
	packaged []manifests.Node
	digests  *jinja.Dict
	// report is of the cluster without the overrides.
	report *coverage.Report
	// patches names the edits that are in patched.
	patches []patchID
	patched map[string][]byte
	// roles names, for each default in the tree, a role that has it.
	roles map[string]string
	// replaced names the variables that point at a replaced mirror.
	replaced []string
	// engines are the container managers of all hosts.
	engines []string
	// preinstall has the vars of the role that writes resolv.conf.
	preinstall ansible.Vars
	// statesNoProxy is set if any host has its own no_proxy, in place of the one that kubespray computes.
	statesNoProxy bool
	// accepted names the entries of downloads that have an accepted checksum on any machine.
	accepted []string
	// chartRenames has, for the variable with a chart's values, those that rename its images for Docker.
	chartRenames map[string]*jinja.Dict
	lookups      lookups
	warnings     []string
	// vaultedRegistries has the key of each registry whose name came from a vault.
	vaultedRegistries map[string]*vault.Key
	// gaps are judged by the lock, with those of the plan.
	gaps gap.List
}

func newGenerator(in Input) (*generator, error) {
	tree, err := kubespray.Open(in.Tree)
	if err != nil {
		return nil, err
	}
	return newGeneratorFor(in, tree)
}

func newGeneratorFor(in Input, tree *kubespray.Tree) (*generator, error) {
	g := &generator{Input: in, tree: tree, patched: map[string][]byte{}, lookups: lookups{}}
	g.chartRenames = map[string]*jinja.Dict{}
	g.vaultedRegistries = map[string]*vault.Key{}
	g.bundle = coverage.Bundle{Lock: in.Lock, Read: in.Read, Render: in.RenderChart}
	if in.RenderChart == nil {
		g.bundle.Render = helm.Bundled{Lock: in.Lock, Read: in.Read, ReadVerified: in.Read}.Render
	}
	err := in.check()
	if err != nil {
		return nil, err
	}
	g.images = imageNames(in.Lock)
	g.packaged = packagedNodes(in.Lock)
	g.digests = g.acceptedDigests()
	preinstall, err := ansible.Dir{FS: in.Tree, Source: ansible.FromRole}.LoadMain(preinstallVars)
	if err != nil {
		return nil, err
	}
	g.preinstall = preinstall.Vars
	g.roles, err = tree.RolesByDefault()
	return g, err
}

func (g *generator) cluster(vars manifests.Vars, policy manifests.Policy) (*kubespray.Cluster, error) {
	return g.tree.Cluster(kubespray.Input{
		Inventories: g.Inventories, Vault: g.Vault, Vars: vars, Nodes: g.Lock.Nodes, Policy: policy,
	})
}

func (g *generator) warnf(format string, args ...any) {
	g.warnings = append(g.warnings, fmt.Sprintf(format, args...))
}

func (g *generator) bundleID() string { return layout.BundleID(g.Lock.Name, g.Lock.Sequence) }

func (g *generator) bundleURL(on Endpoint) string { return on.URL + layout.BundlePath(g.bundleID()) }

// imagePrefix is what goes before an image's registry to name it on the site.
func (g *generator) imagePrefix() string { return g.ImagePrefix(g.ForImages()[0], g.bundleID()) }

// allSettings returns the spec's vars, and then the overrides for all hosts.
func (g *generator) allSettings(cluster *kubespray.Cluster) ([]setting, error) {
	g.replaced = cluster.Replaced()
	if _, err := kubespray.Each(cluster, g.inspectHost); err != nil {
		return nil, err
	}
	hosts, err := kubespray.Each(cluster, g.hostSettings)
	if err != nil {
		return nil, err
	}
	settings, err := g.combine(cluster, hosts)
	if err != nil {
		return nil, err
	}
	fromSpec, _, err := ansible.ParseVars("vars", string(g.Lock.Vars), ansible.FromExtraVars)
	if err != nil {
		return nil, err
	}
	return append(specSettings(fromSpec, settings), settings...), nil
}

// inspectHost notes what the settings of one host depend on in the others.
func (g *generator) inspectHost(t *kubespray.Target) (struct{}, error) {
	g.statesNoProxy = g.statesNoProxy || t.Definition("no_proxy") != nil
	downloads, _ := t.Downloads() // files reports the failure.
	for _, d := range downloads {
		if _, ok := g.digests.Get(g.fileOnSite(d.URL)); ok {
			g.accepted = append(g.accepted, d.Name)
		}
	}
	// Argo CD's role has a version of its own, and so another URL for the same entry.
	for _, manifest := range g.report.Plan.Manifests {
		if _, ok := g.digests.Get(g.fileOnSite(manifest.URL)); ok {
			g.accepted = append(g.accepted, "argocd_install")
		}
	}
	if t.Definition("container_manager") == nil {
		g.engines = append(g.engines, "containerd")
		return struct{}{}, nil
	}
	engine, err := t.Text("container_manager")
	g.engines = append(g.engines, engine)
	return struct{}{}, err
}

func (g *generator) uses(engine string) bool { return slices.Contains(g.engines, engine) }

func (g *generator) hostSettings(t *kubespray.Target) ([]setting, error) {
	h := &host{generator: g, Target: t}
	h.nodeRole()
	h.files()
	if g.uses("containerd") {
		h.containerd()
	}
	if g.uses("crio") {
		h.crio()
	}
	if g.uses("docker") {
		h.docker()
	}
	h.charts()
	h.packages()
	h.proxy()
	h.nameServers()
	h.logins()
	if g.tree.IsOld() {
		h.oldRelease()
	}
	h.oldMirrors()
	return h.settings, h.err()
}
