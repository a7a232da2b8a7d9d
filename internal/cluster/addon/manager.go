package addon

import (
	"cmp"
	"context"
	"maps"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/overrides"
)

// DefaultTimeout is how long one addon may take to become ready.
const DefaultTimeout = 10 * time.Minute

// Cluster runs programs and playbooks against one cluster.
type Cluster struct {
	// Command prepares a program, with kubectl, helm and the kubeconfig in its environment.
	Command func(program string, args ...string) (*exec.Cmd, error)
	// Playbook runs a playbook with a file of variables on the inventory. It is nil without one.
	Playbook func(playbook, varsFile string) error
}

// Options are the choices of a run.
type Options struct {
	DryRun bool
	// Force has Apply run every step of an addon that has not changed, and pass an image that cannot be
	// renamed. It has Remove delete custom resources that others made, and do without a lost uninstall hook.
	Force bool
	// DeleteData lets an update or a removal delete what holds data, whoever made it.
	DeleteData bool
	// KeepData has a removal go on, and keep the namespaces and CRDs in which others have objects.
	KeepData bool
	// RenameImages is for nodes that lack the site as a mirror. Docker's are recognised without it.
	RenameImages bool
	// AllowOlder lets Apply replace an addon with that of an earlier bundle.
	AllowOlder bool
	Timeout    time.Duration
}

// Manager works on one bundle's addons. Its methods are not for concurrent use.
type Manager struct {
	Site   *site.Site
	Bundle *site.Bundle
	// Endpoints are those of the cluster's environment. Without them the site serves all.
	Endpoints overrides.Endpoints
	// FilesCA is the file with the CA of the endpoint for files, if that is not the site.
	FilesCA string
	// Cluster is nil to look at the bundle alone, which only List and a dry run of Apply can.
	Cluster *Cluster
	// Chosen names the addons that the cluster gets. Nil stands for all.
	Chosen []string
	Values Values
	// FindHelm returns the program that renders charts with Values.
	FindHelm func() (string, error)
	Options
	Log *ui.Log

	scratch string
	facts   facts
	records map[string]*record
}

// begin reads the cluster's facts and records, and makes a scratch directory, which end removes.
func (m *Manager) begin(ctx context.Context) (end func(), err error) {
	m.Timeout = cmp.Or(m.Timeout, DefaultTimeout)
	if m.Cluster != nil {
		m.facts, err = m.readFacts(ctx)
		if err != nil {
			return nil, err
		}
		m.records, err = m.readRecords(ctx)
		if err != nil {
			return nil, err
		}
	}
	return m.makeScratch()
}

func (m *Manager) makeScratch() (remove func(), err error) {
	m.scratch, err = os.MkdirTemp("", "spraycan-addons-")
	return func() { os.RemoveAll(m.scratch) }, err
}

// List returns the bundle's addons, and after them any other that the cluster has.
func (m *Manager) List(ctx context.Context) (Results, error) {
	end, err := m.begin(ctx)
	if err != nil {
		return nil, err
	}
	defer end()
	all, err := m.unpackNamed(nil)
	if err != nil {
		return nil, err
	}
	chosen, err := m.unpackChosen()
	if err != nil {
		return nil, err
	}
	results := Results{}
	others := maps.Clone(m.records)
	for _, a := range all {
		result := a.result(m.state(a, hasAddon(chosen, a.Name)))
		if r := m.records[a.Name]; r != nil {
			result.Kept = describe(r.Kept)
		}
		results = append(results, result)
		delete(others, a.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(others)) {
		results = append(results, others[name].result("not in the bundle"))
	}
	return results, nil
}

func (m *Manager) state(a *unpacked, isChosen bool) string {
	r := m.records[a.Name]
	isAbsent := r == nil || r.Removed
	switch {
	case !isChosen && isAbsent:
		return "not chosen"
	case !isChosen:
		return stateUnmanaged
	case m.Cluster == nil:
		return "in the bundle"
	case isAbsent:
		return "not applied"
	case r.Inputs == "":
		return "unfinished"
	case m.hasNewer(a):
		return stateNewer
	case r.Inputs != m.inputs(a, m.RenameImages || r.Renamed):
		return "outdated"
	case m.Values.Files != nil && r.Values != m.Values.digest(a.Name):
		return "outdated"
	}
	return "applied"
}

func (a *unpacked) result(state string) Result {
	return Result{Name: a.Name, Version: a.Version, State: state, Requires: a.Requires, Description: a.Description}
}
