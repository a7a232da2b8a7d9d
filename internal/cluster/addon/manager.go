package addon

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/overrides"
)

// DefaultTimeout is how long one addon may take to become ready.
const DefaultTimeout = 10 * time.Minute

// Cluster is the way to a cluster.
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
	Timeout      time.Duration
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
	Options
	Log *ui.Log

	scratch string
	facts   facts
	records map[string]*record
}

// Result is the state of one addon, or what was done to it.
type Result struct {
	Name        string   `json:"name"`
	Version     string   `json:"version,omitempty"`
	State       string   `json:"state"`
	Requires    []string `json:"requires,omitempty"`
	Description string   `json:"description,omitempty"`
	// Steps are those that were taken, or in a dry run would be.
	Steps []string `json:"steps,omitempty"`
	// Kept are objects that the addon no longer has, and that stay because they hold data.
	Kept []string `json:"kept,omitempty"`
}

// Results are in the order of the work.
type Results []Result

const howToDelete = "Delete them with kubectl, or pass --delete-data to `spraycan addon apply` or `remove`."

// Print writes a table. After it come the steps, if asked for, and what was kept.
func (rs Results) Print(out io.Writer, steps bool) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ADDON\tVERSION\tSTATE\tREQUIRES\tDESCRIPTION")
	for _, r := range rs {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", text.Printable(r.Name), text.Printable(cmp.Or(r.Version, "-")), r.State,
			text.Printable(cmp.Or(strings.Join(r.Requires, ","), "-")), text.Printable(r.Description))
	}
	for _, r := range rs {
		if steps && len(r.Steps) > 0 {
			fmt.Fprintf(table, "\n%s:\n  %s\n", text.Printable(r.Name), strings.Join(r.Steps, "\n  "))
		}
	}
	for _, r := range rs {
		if len(r.Kept) > 0 {
			fmt.Fprintf(table, "\nKept of addon %s, as they may hold data:\n  %s\n%s\n",
				text.Printable(r.Name), strings.Join(r.Kept, "\n  "), howToDelete)
		}
	}
	return table.Flush()
}

// begin looks at the cluster, and returns what ends the run.
func (m *Manager) begin(ctx context.Context) (end func(), err error) {
	m.Timeout = cmp.Or(m.Timeout, DefaultTimeout)
	if m.Cluster != nil {
		if m.facts, err = m.readFacts(ctx); err != nil {
			return nil, err
		}
		if m.records, err = m.readRecords(ctx); err != nil {
			return nil, err
		}
	}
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
	all, err := m.choose(nil)
	if err != nil {
		return nil, err
	}
	results, others := Results{}, maps.Clone(m.records)
	for _, a := range all {
		result := a.result(m.state(a))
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

func (m *Manager) state(a *carried) string {
	switch r := m.records[a.Name]; {
	case m.Cluster == nil:
		return "in the bundle"
	case r == nil || r.Removed:
		return "not applied"
	case r.Inputs == "":
		return "unfinished"
	case r.Inputs != m.inputs(a, m.RenameImages || r.Renamed):
		return "outdated"
	}
	return "applied"
}

func (a *carried) result(state string) Result {
	return Result{Name: a.Name, Version: a.Version, State: state, Requires: a.Requires, Description: a.Description}
}

// step is one thing to do. One without a title is bookkeeping.
type step struct {
	title string
	do    func(context.Context) error
}

// perform takes the steps unless this is a dry run, and notes them in the result.
func (m *Manager) perform(ctx context.Context, result *Result, steps []step) error {
	for _, s := range steps {
		if s.title != "" {
			result.Steps = append(result.Steps, s.title)
		}
		if m.DryRun {
			continue
		}
		if s.title != "" {
			m.Log.Printf("addon %s: %s", result.Name, s.title)
		}
		err := ctx.Err()
		if err == nil {
			err = s.do(ctx)
		}
		if err != nil {
			result.State = "failed"
			return fmt.Errorf("addon %s: %s: %w", result.Name, cmp.Or(s.title, "its record"), err)
		}
	}
	return nil
}
