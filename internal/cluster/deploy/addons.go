package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"github.com/spraycan/spraycan/internal/clients"
	"github.com/spraycan/spraycan/internal/cluster/addon"
	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/ui"
)

// AddonRequest says whose addons to work on, and how.
type AddonRequest struct {
	// Args are the environment's name and then the addons. With Kubeconfig, all are addons.
	Args []string
	// Kubeconfig names a cluster that has no environment.
	Kubeconfig string
	// Bundle has the addons. Without it the pinned one does, or else the one installed last.
	Bundle string
	// All has RemoveAddons remove every addon.
	All bool
	// AnsibleArgs go to the addons' playbooks.
	AnsibleArgs []string
	addon.Options

	onlyLists bool
}

// addonWork is what an addon command does with a manager.
type addonWork struct {
	// action names the work in the history. It is empty for work that never changes the cluster.
	action string
	do     func(m *addon.Manager, names []string) (addon.Results, error)
}

// ListAddons returns the addons of a bundle, with their state in the cluster if one is named.
func ListAddons(ctx context.Context, s *site.Site, request AddonRequest, console Console) (addon.Results, error) {
	request.onlyLists = true
	list := func(m *addon.Manager, _ []string) (addon.Results, error) { return m.List(ctx) }
	return request.serve(ctx, s, addonWork{do: list}, console)
}

// ApplyAddons applies the named addons, or all the chosen. It can return results and an error.
func ApplyAddons(ctx context.Context, s *site.Site, request AddonRequest, console Console) (addon.Results, error) {
	apply := func(m *addon.Manager, names []string) (addon.Results, error) { return m.Apply(ctx, names) }
	return request.serve(ctx, s, addonWork{environment.AddonApply, apply}, console)
}

// RemoveAddons takes addons off a cluster. It can return results and an error.
func RemoveAddons(ctx context.Context, s *site.Site, request AddonRequest, console Console) (addon.Results, error) {
	if request.KeepData && request.DeleteData {
		return nil, fault.Usage.Errorf("pass only one of --keep-data and --delete-data")
	}
	remove := func(m *addon.Manager, names []string) (addon.Results, error) {
		if request.All == (len(names) > 0) {
			return nil, fault.Usage.Errorf("either name the addons to remove, or pass --all")
		}
		return m.Remove(ctx, names)
	}
	return request.serve(ctx, s, addonWork{environment.AddonRemove, remove}, console)
}

// serve finds the cluster of a request, and does the work there.
func (q AddonRequest) serve(ctx context.Context, s *site.Site, work addonWork, console Console) (addon.Results, error) {
	bundle, err := s.Find(q.Bundle)
	if err != nil {
		return nil, err
	}
	m := &addon.Manager{Site: s, Bundle: bundle, Options: q.Options, Log: ui.NewLog(console.Err)}
	switch {
	case q.Kubeconfig != "":
		cleanUp, err := m.UseKubeconfig(q.Kubeconfig)
		if err != nil {
			return nil, err
		}
		defer cleanUp()
		return work.do(m, q.Args)
	case len(q.Args) == 0 && work.action == "":
		return work.do(m, nil)
	case len(q.Args) == 0:
		return nil, fault.Usage.Errorf("name an environment, or a cluster with --kubeconfig")
	}
	env, err := environment.Open(s, q.Args[0])
	if err != nil {
		return nil, err
	}
	if work.action != "" && !q.DryRun {
		return q.change(ctx, env, m, work, console)
	}
	defer removeCopy(env, m.Log)
	if _, err := q.connect(ctx, env, m, console); err != nil {
		return nil, err
	}
	return work.do(m, q.Args[1:])
}

// change does work that changes an environment's cluster, under its lock and in its history.
func (q AddonRequest) change(
	ctx context.Context, env *environment.Environment, m *addon.Manager, work addonWork, console Console,
) (addon.Results, error) {
	if err := env.Lock(); err != nil {
		return nil, err
	}
	defer env.Unlock()
	r, err := q.connect(ctx, env, m, console)
	if err != nil {
		return nil, err
	}
	if err := r.checkDeployed(); err != nil {
		return nil, err
	}
	play := m.Cluster.Playbook
	// The inventory may have changed since the last run, and only a playbook needs it.
	m.Cluster.Playbook = func(playbook, varsFile string) error {
		if err := r.refresh(ctx, r.log); err != nil {
			return err
		}
		if err := r.checkAnsibleConfig(r.log); err != nil {
			return err
		}
		if err := r.reviewMoveIn(ctx); err != nil {
			return err
		}
		return play(playbook, varsFile)
	}
	console.Out = console.Err // The results are the only output.
	var results addon.Results
	err = record(env, work.action, m.Bundle.ID(), console, func(j *journal) (err error) {
		r.journal = j
		m.Log = j.log
		results, err = work.do(m, q.Args[1:])
		return err
	})
	return results, err
}

// connect points a manager at an environment's bundle and endpoints, and at its cluster if it has one.
func (q AddonRequest) connect(
	ctx context.Context, env *environment.Environment, m *addon.Manager, console Console,
) (*run, error) {
	r, err := newRun(env, Options{AnsibleArgs: q.AnsibleArgs}, console)
	if err != nil {
		return nil, err
	}
	source, err := r.withClientsOf(cmp.Or(q.Bundle, env.Bundle))
	if err != nil {
		return nil, err
	}
	if err := r.prepareTools(ctx, m.Log); err != nil {
		return nil, err
	}
	r.endpoints, err = env.Endpoints.Resolve(env.Site(), env.LoginsDir())
	if err != nil {
		return nil, err
	}
	m.Bundle = source.bundle
	if r.checkDeployed() == nil {
		m.Cluster = r.addonCluster(ctx, source)
	}
	// Operators may list the addons of root's environment, whose values they cannot read.
	if err := r.giveChoice(m, source); err != nil && !q.onlyLists {
		return nil, err
	}
	return r, r.giveEndpoints(m)
}

// giveEndpoints makes hooks and renamed images use the endpoints that the nodes use.
func (w *workspace) giveEndpoints(m *addon.Manager) error {
	m.Endpoints = w.endpoints
	files := w.endpoints.ForFiles()
	if files == w.endpoints.Sites[0] || files.CA == "" {
		return nil
	}
	m.FilesCA = w.path("files-ca.crt")
	return fileio.WriteFileAtomic(m.FilesCA, []byte(files.CA), 0o644)
}

// withClientsOf returns another bundle's workspace, of which only kubectl and helm are there.
func (w *workspace) withClientsOf(bundle string) (*workspace, error) {
	other, err := newWorkspace(w.env, bundle)
	if err != nil || other.bundle.ID() == w.bundle.ID() {
		return w, err
	}
	return other, clients.Write(other.path(), other.bundle.Lock, w.env.Site().Store(), clients.Versions{})
}

// findProgram returns the path of a program for addons: this workspace's, else that of source, else that on PATH.
// Last comes another bundle's, as an addon that is to be removed may have come with the only helm.
func (w *workspace) findProgram(source *workspace, program string) (string, error) {
	for _, holder := range []*workspace{w, source} {
		if exists(holder.path("bin", program)) {
			return holder.lookPath(program)
		}
	}
	path, missing := w.lookPath(program)
	if missing == nil {
		return path, nil
	}
	other := addon.LastBundleWith(w.env.Site(), program)
	if other == nil {
		return "", missing
	}
	holder, err := w.withClientsOf(other.ID())
	if err != nil {
		return "", err
	}
	return exec.LookPath(holder.path("bin", program))
}

// addonCluster returns the cluster with the run's own programs, and those of source where it has none.
func (r *run) addonCluster(ctx context.Context, source *workspace) *addon.Cluster {
	return &addon.Cluster{
		Command: func(program string, args ...string) (*exec.Cmd, error) {
			path, err := r.findProgram(source, program)
			if err != nil {
				return nil, err
			}
			return r.userCommand(path, args...)
		},
		Playbook: func(playbook, varsFile string) error {
			args := append(r.args.forAnyPlaybook(), "-e", "@"+varsFile)
			own := play{purpose: "running an addon's playbook", playbook: playbook, args: args, users: true}
			return r.runPlay(ctx, own)
		},
	}
}

// appliesAddons reports whether the run ends with the addons. They are for the whole cluster, so a partial
// run does not.
func (r *run) appliesAddons() bool {
	isWhole := !r.args.partial() && !r.args.changeNothing()
	return isWhole && r.Playbook.AppliesAddons && !r.SkipAddons && len(r.bundle.Lock.Addons) > 0
}

// addonNames returns the addons that the run applies.
func (r *run) addonNames() []string {
	if !r.appliesAddons() {
		return nil
	}
	return addon.ChosenOf(r.bundle.Lock, r.env.Addons.Chosen)
}

// checkAddons finds, before any node is changed, the values that would stop the addons.
func (r *run) checkAddons(ctx context.Context, log *ui.Log) error {
	if !r.appliesAddons() {
		return nil
	}
	if err := r.checkAddonValues(ctx, nil, log); err != nil {
		return fmt.Errorf("%w\nno node has been changed; --skip-addons leaves the addons for later", err)
	}
	return nil
}

func (r *run) applyAddons(ctx context.Context) error {
	if !r.appliesAddons() {
		if len(r.bundle.Lock.Addons) > 0 && r.Playbook.Installs() && !r.args.changeNothing() {
			r.log.Printf("This run leaves the addons alone; `spraycan addon apply %s` applies them", r.env.Name)
		}
		return nil
	}
	r.step("applying the addons %s", cmp.Or(strings.Join(r.addonNames(), ", "), "(none is chosen)"))
	if err := r.checkDeployed(); err != nil {
		return err
	}
	m := &addon.Manager{Site: r.env.Site(), Bundle: r.bundle, Cluster: r.addonCluster(ctx, r.workspace), Log: r.log}
	if err := errors.Join(r.giveEndpoints(m), r.giveChoice(m, r.workspace)); err != nil {
		return err
	}
	results, err := m.Apply(ctx, nil)
	if results.NeedOtherBundles() { // So prune keeps them.
		r.env.LastRun().Partial = true
	}
	if len(results) > 0 {
		_ = results.Print(r.Out, false) // A journal's writes never fail.
	}
	if err != nil {
		return fmt.Errorf("%w\nkubespray is done, so go on with `spraycan addon apply %s`", err, r.env.Name)
	}
	return nil
}
