// Package overrides points an unchanged kubespray and inventory at a site.
//
// [Generate] makes the variables to pass with -e, and [Playbook] has the role that prepares nodes.
// As -e replaces a value for every host, the variables are made anew from the inventory for each run.
package overrides

import (
	"embed"
	"io/fs"
	"slices"

	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/helm"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/kubespray/coverage"
	"github.com/spraycan/spraycan/internal/secret/vault"
	"github.com/spraycan/spraycan/internal/sorted"
	"github.com/spraycan/spraycan/manifests"
)

//go:embed playbook
var playbook embed.FS

// Playbook returns nodes.yml, the role that it runs, roles/spraycan_node, and the directories below.
func Playbook() fs.FS {
	sub, _ := fs.Sub(playbook, "playbook") // The name is valid.
	return sub
}

// These directories of [Playbook] go before kubespray's roles on the search path.
const (
	// PrefetchRoles brings a host all its files and images at once.
	PrefetchRoles = "prefetch"
	// RemovalRoles keeps a reset from needing the downloads of the deployment.
	RemovalRoles = "removal"
)

// RestoreNodes is the assignment for -e with which the playbook undoes its changes to nodes.
const RestoreNodes = "spraycan_state=absent"

// PreviewNodes returns the variables with which the playbook only says what it would change.
func PreviewNodes() map[string]string { return map[string]string{"spraycan_state": "preview"} }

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
	// MovedIn is nil unless the cluster ran before spraycan came.
	MovedIn *MovedIn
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
	cluster, err := g.cluster(in.Lock.Vars, in.Lock.Policy)
	if err != nil {
		return nil, err
	}
	settings, err := g.checkCoverage(cluster)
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
	_, _ = kubespray.Each(cluster, g.inspectHost)
	if g.uses("docker") { // Only then can the second plan, which takes long, show a gap.
		_, _ = g.checkCoverage(cluster)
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

// checkCoverage returns the settings, and fills the report from the plans without and with them.
func (g *generator) checkCoverage(cluster *kubespray.Cluster) (settings []setting, err error) {
	g.report, err = coverage.Check(g.bundle, cluster)
	if err != nil {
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
