package deploy

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/spraycan/spraycan/internal/clients"
	"github.com/spraycan/spraycan/internal/cluster/addon"
	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/process"
)

// AddonWork is something to do with an environment's addons.
type AddonWork struct {
	// Action names work that changes the cluster in the history. Without one, no lock is taken.
	Action string
	// Bundle has the addons. Without it the pinned one does.
	Bundle string
	// AnsibleArgs go to the addons' playbooks.
	AnsibleArgs []string
	Do          func() error
}

// Addons points a manager at an environment's cluster, and does the work.
func Addons(ctx context.Context, env *environment.Environment, m *addon.Manager, work AddonWork, console Console) error {
	if work.Action != "" {
		if err := env.Lock(); err != nil {
			return err
		}
		defer env.Unlock()
	}
	r, err := newRun(env, Options{AnsibleArgs: work.AnsibleArgs}, console)
	if err != nil {
		return err
	}
	source, err := r.withClientsOf(cmp.Or(work.Bundle, env.Bundle))
	if err != nil {
		return err
	}
	if err := r.prepareTools(ctx, m.Log); err != nil {
		return err
	}
	m.Bundle = source.bundle
	if r.endpoints, err = env.Endpoints.Resolve(env.Site(), env.LoginsDir()); err != nil {
		return err
	}
	if err := r.tellEndpoints(m); err != nil {
		return err
	}
	err = r.checkDeployed()
	if err == nil {
		m.Cluster = r.addonCluster(source)
	}
	if work.Action == "" {
		return work.Do()
	} else if err != nil {
		return err
	}
	console.Out = console.Err // The work's results are the only output.
	return record(env, work.Action, m.Bundle.ID(), console, func(j *journal) error {
		r.journal, m.Log = j, j.log
		play := m.Cluster.Playbook
		// The inventory may have changed since the last run, and only a playbook needs it.
		m.Cluster.Playbook = func(playbook, varsFile string) error {
			if err := r.refresh(ctx, j.log); err != nil {
				return err
			}
			return play(playbook, varsFile)
		}
		return work.Do()
	})
}

// tellEndpoints has hooks and renamed images use what the nodes do.
func (w *Workspace) tellEndpoints(m *addon.Manager) error {
	m.Endpoints = w.endpoints
	files := w.endpoints.ForFiles()
	if files == w.endpoints.Sites[0] || files.CA == "" {
		return nil
	}
	m.FilesCA = w.path("files-ca.crt")
	return fileio.WriteFileAtomic(m.FilesCA, []byte(files.CA), 0o644)
}

// withClientsOf returns another bundle's workspace, of which only kubectl and helm are there.
func (w *Workspace) withClientsOf(bundle string) (*Workspace, error) {
	other, err := newWorkspace(w.env, bundle)
	if err != nil || other.bundle.ID() == w.bundle.ID() {
		return w, err
	}
	return other, clients.Write(other.path(), other.bundle.Lock, w.env.Site().Store(), clients.Versions{})
}

// addonCluster uses the run's own programs, and those of the addons' source where it has none.
func (r *run) addonCluster(source *Workspace) *addon.Cluster {
	return &addon.Cluster{
		Command: func(program string, args ...string) (*exec.Cmd, error) {
			if _, err := os.Stat(r.path("bin", program)); err != nil {
				if path, err := exec.LookPath(source.path("bin", program)); err == nil {
					program = path
				}
			}
			return r.Interactive(program, args...)
		},
		Playbook: func(playbook, varsFile string) error {
			return r.playLocked(play{purpose: "running an addon's playbook", playbook: playbook, args: append(r.args.forAnyPlaybook(), "-e", "@"+varsFile)})
		},
	}
}

// addonNames are those that the run applies. They are for the whole cluster, so a part of a run has none.
func (r *run) addonNames() (names []string) {
	if r.SkipAddons || r.Action != Deploy && r.Action != Upgrade || r.args.partial() || r.args.changeNothing() {
		return nil
	}
	for _, locked := range r.bundle.Lock.Addons {
		names = append(names, locked.Name)
	}
	return names
}

func (r *run) applyAddons(ctx context.Context) error {
	names := r.addonNames()
	if len(names) == 0 {
		if len(r.bundle.Lock.Addons) > 0 && r.Action != Reset && !r.args.changeNothing() {
			r.log.Printf("This run leaves the addons alone; `spraycan addon apply %s` applies them", r.env.Name)
		}
		return nil
	}
	r.step("applying the addons %s", strings.Join(names, ", "))
	if err := r.checkDeployed(); err != nil {
		return err
	}
	m := &addon.Manager{Site: r.env.Site(), Bundle: r.bundle, Cluster: r.addonCluster(r.Workspace), Log: r.log}
	if err := r.tellEndpoints(m); err != nil {
		return err
	}
	results, err := m.Apply(ctx, nil)
	if len(results) > 0 {
		_ = results.Print(r.Out, false) // A journal's writes never fail.
	}
	if err != nil {
		return fmt.Errorf("%w\nkubespray is done, so go on with `spraycan addon apply %s`", err, r.env.Name)
	}
	return nil
}

// addonLines is the step of applyAddons as a command to type, if the run has that step.
func (r *run) addonLines() ([]string, error) {
	names := r.addonNames()
	if len(names) == 0 {
		return nil, nil
	}
	self, err := os.Executable()
	words := append([]string{self, "addon", "apply", "--site", r.env.Site().Dir(), "--bundle", r.bundle.ID(), r.env.Name}, names...)
	if args := r.args.forAnyPlaybook(); len(args) > 0 {
		words = append(append(words, "--"), args...)
	}
	for i, word := range words {
		words[i] = process.Quote(word)
	}
	return []string{strings.Join(words, " ")}, err
}
