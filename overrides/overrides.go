// Package overrides points an unchanged kubespray and inventory at a site.
//
// [Generate] makes the variables to pass with -e, and [Playbook] has the role that prepares nodes.
// As -e replaces a value for every host, the variables are made anew from the inventory for each run.
package overrides

import (
	"embed"
	"fmt"
	"io/fs"
	"slices"

	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/helm"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/coverage"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/secret/vault"
	"github.com/spraycan/spraycan/internal/sorted"
	"github.com/spraycan/spraycan/manifests"
)

//go:embed playbook
var playbook embed.FS

// Playbook returns nodes.yml and the role that it runs, roles/spraycan_node.
func Playbook() fs.FS {
	sub, _ := fs.Sub(playbook, "playbook") // The name is valid.
	return sub
}

// Input is a bundle on a site, and the cluster to deploy from it.
type Input struct {
	Endpoints
	// AptKey is the armored key of the bundle's apt repositories, if it has any.
	AptKey []byte
	// RPMKeys has the armored keys of the bundle's RPM repository for each OS, such as "rocky-9".
	RPMKeys map[string]string
	Lock    *manifests.Lock
	// Tree is the bundle's kubespray.
	Tree        fs.FS
	Inventories []string
	Vault       *vault.Keyring
	// Read returns the content of one of the bundle's files.
	Read func(manifests.Blob) ([]byte, error)
	// RenderChart returns the manifests of one of the bundle's charts. Where it is nil, the helm that
	// Read gives is run, so the bundle must be verified.
	RenderChart func(chart manifests.Artifact, release helm.Release) ([]byte, error)
}

// AnySite stands for the site of a bundle that is not installed. Nothing connects to it.
func AnySite() Endpoints { return Endpoints{Sites: []Endpoint{{URL: "https://site.invalid"}}} }

// Result is what to run Ansible with.
type Result struct {
	// Vars is the YAML file for -e. It holds the spec's vars and those of the node role too.
	Vars []byte
	// Inventories are the paths to pass, each with its own -i.
	Inventories []string
	// Patched are files of the tree that no variable could redirect, as they must be in a copy of it.
	Patched  map[string][]byte
	Warnings []string
	// Report is the proof that the bundle covers the cluster.
	Report *coverage.Report

	// unread has the vaults that were needed, and not read.
	unread gap.List
}

// Generate makes the variables, and plans the cluster without and with them. It fails, naming
// each one, if any would leave the site or ask for what the bundle lacks, and for each gap
// that the lock does not let pass.
func Generate(in Input) (*Result, error) {
	g, err := newGenerator(in)
	if err != nil {
		return nil, err
	}
	cluster, err := g.cluster(in.Lock.Vars)
	if err != nil {
		return nil, err
	}
	settings, err := g.prove(cluster)
	if err != nil {
		return nil, in.Vault.MaskError(err)
	}
	g.report.Gaps.Add(g.gaps...)
	g.report.Gaps = g.masked(g.report.Gaps)
	g.report.Judge(in.Lock)
	g.report.Warnings = sorted.Set(slices.Concat(g.report.Warnings, g.warnings))
	if err := g.report.Err(); err != nil {
		return nil, err
	}
	vars, err := marshal("Made by spraycan for bundle "+g.bundleID()+". Pass it to ansible-playbook with -e @FILE,\n"+
		"and make it again whenever the inventory changes.", settings)
	if err != nil {
		return nil, err
	}
	return &Result{
		Vars: vars, Inventories: cluster.Sources(), Patched: g.patched, Warnings: g.report.Warnings,
		Report: g.report, unread: cluster.UnreadVaults(),
	}, nil
}

// Gaps returns the gaps that only making the overrides shows, for a bundle that is still a plan.
// The cluster is the input's, with the lock's vars. All failures are left to [Generate].
func Gaps(in Input, cluster *kubespray.Cluster) gap.List {
	in.Endpoints = AnySite()
	g, err := newGeneratorFor(in, cluster.Tree())
	plan, planErr := cluster.Plan()
	if err != nil || planErr != nil {
		return nil //nolint:nilerr // Generate reports them.
	}
	g.report = &coverage.Report{Plan: plan}
	_, _ = kubespray.Each(cluster, g.survey)
	if g.uses("docker") { // Only then can the second plan, which takes long, show a gap.
		_, _ = g.prove(cluster)
	} else {
		_, _ = g.allSettings(cluster)
	}
	g.gaps.Add(cluster.UnreadVaults()...)
	return g.masked(g.gaps)
}

// masked keeps decrypted values out of gaps, which may quote helm's errors.
func (g *generator) masked(gaps gap.List) gap.List {
	for i := range gaps {
		gaps[i].What = g.Vault.Mask(gaps[i].What)
	}
	return gaps
}

// prove returns the settings, and fills the report from the plans without and with them.
func (g *generator) prove(cluster *kubespray.Cluster) (settings []setting, err error) {
	if g.report, err = coverage.Check(g.bundle, cluster); err != nil {
		return nil, err
	}
	settings, plan, err := g.override(cluster)
	if err == nil && g.uses("docker") && g.findChartRenames(plan) {
		settings, plan, err = g.override(cluster)
	}
	g.gaps.Add(cluster.UnreadVaults()...)
	if err != nil {
		return nil, err
	}
	g.check(plan)
	return settings, nil
}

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
	patches []string
	patched map[string][]byte
	// roles names, for each default in the tree, a role that has it.
	roles map[string]string
	// engines are the container managers of all hosts.
	engines []string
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
	g.images, g.packaged, g.digests = imageNames(in.Lock), packagedNodes(in.Lock), g.acceptedDigests()
	g.roles, err = rolesByDefault(in.Tree)
	return g, err
}

func (g *generator) cluster(vars manifests.Vars) (*kubespray.Cluster, error) {
	return g.tree.Cluster(kubespray.Input{Inventories: g.Inventories, Vault: g.Vault, Vars: vars, Nodes: g.Lock.Nodes})
}

func (g *generator) warnf(format string, args ...any) {
	g.warnings = append(g.warnings, fmt.Sprintf(format, args...))
}

func (g *generator) bundleID() string { return layout.BundleID(g.Lock.Name, g.Lock.Sequence) }

func (g *generator) bundleURL(on Endpoint) string { return on.URL + layout.BundlePath(g.bundleID()) }

// imagePrefix is what goes before an image's registry to name it on the site.
func (g *generator) imagePrefix() string { return g.ImagePrefix(g.ForImages()[0], g.bundleID()) }

func (g *generator) allSettings(cluster *kubespray.Cluster) ([]setting, error) {
	if _, err := kubespray.Each(cluster, g.survey); err != nil {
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

// survey notes what the settings of one host depend on in the others.
func (g *generator) survey(t *kubespray.Target) (struct{}, error) {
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
	h.network()
	h.logins()
	if g.tree.IsOld() {
		h.oldRelease()
	}
	return h.settings, h.err()
}
