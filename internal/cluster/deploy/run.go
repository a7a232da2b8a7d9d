package deploy

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/process"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/ui"
)

// Action is something to do to a cluster.
type Action string

// The actions.
const (
	Deploy  Action = "deploy"
	Scale   Action = "scale"
	Upgrade Action = "upgrade"
	Reset   Action = "reset"
)

func (a Action) playbook() string {
	return map[Action]string{Deploy: "cluster.yml", Scale: "scale.yml", Upgrade: "upgrade-cluster.yml", Reset: "reset.yml"}[a]
}

// Options are the choices of a run.
type Options struct {
	Action Action
	// Bundle is the one to upgrade to. Without it the pin stays.
	Bundle string
	// AnsibleArgs go to ansible-playbook.
	AnsibleArgs   []string
	DryRun        bool
	SkipPreflight bool
	SkipAddons    bool
	// Confirmed spares a reset its question.
	Confirmed bool
	// RestoreNodes has a reset end by undoing the node role.
	RestoreNodes bool
	// ForceVersion lets a cluster go back, or skip a minor version.
	ForceVersion bool
}

// run is one action in progress.
type run struct {
	Options
	*Workspace
	*journal
	args arguments
	// target is what the run installs. It is set by checkVersions.
	target *environment.Versions
}

func newRun(env *environment.Environment, options Options, console Console) (*run, error) {
	w, err := newWorkspace(env, cmp.Or(options.Bundle, env.Bundle))
	if err != nil {
		return nil, err
	}
	w.vault = console.Vault
	r := &run{Options: options, Workspace: w}
	return r, r.takeArguments(options.AnsibleArgs)
}

// Run carries out an action. Where Ansible fails, the error is a [process.ExitError].
func Run(ctx context.Context, env *environment.Environment, options Options, console Console) error {
	if err := env.Lock(); err != nil {
		return err
	}
	defer env.Unlock()
	r, err := newRun(env, options, console)
	if err != nil {
		return err
	}
	if r.Action == Upgrade && options.Bundle == "" && env.Upgrading != "" {
		return fault.Usage.Errorf("the upgrade of %s to %s is not finished; pass --bundle %[2]s to go on",
			env.Name, env.Upgrading)
	}
	if r.DryRun {
		return r.printCommands(ctx, console)
	}
	if r.Action == Reset && !r.Confirmed && !r.args.onlyList() {
		if err := confirmReset(ctx, env, console); err != nil {
			return err
		}
	}
	return record(env, string(r.Action), r.bundle.ID(), console, func(j *journal) error {
		r.journal = j
		env.LastRun().Partial = r.args.partial() || r.args.changeNothing() || r.SkipAddons && len(r.bundle.Lock.Addons) > 0
		return r.perform(ctx)
	})
}

func (r *run) perform(ctx context.Context) error {
	began := time.Now()
	for _, step := range []func(context.Context) error{
		r.prepare,
		r.checkNodes,
		r.noteBeginning,
		r.runPlaybooks,
		r.noteCompletion,
		r.movePin,
		r.applyAddons,
	} {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := step(ctx); err != nil {
			return err
		}
	}
	r.step("%s of %s is done, after %s", r.Action, r.env.Name, time.Since(began).Round(time.Second))
	return nil
}

// record runs work as an entry of the environment's history, with a log.
func record(env *environment.Environment, action, bundle string, console Console, work func(*journal) error) error {
	file, err := env.BeginRun(action, bundle)
	if err != nil {
		return err
	}
	defer file.Close()
	if err = work(newJournal(console, file)); err != nil {
		err = errors.Join(err, missesSince(env.Site(), env.LastRun().Started))
		fmt.Fprintln(file, err)
		fmt.Fprintln(console.Err, "The log of this run is", file.Name())
	}
	return errors.Join(err, env.EndRun(process.ExitCode(err)))
}

func missesSince(s *site.Site, since time.Time) error {
	misses, err := s.Misses(since)
	if err != nil || len(misses) == 0 {
		return err
	}
	return fmt.Errorf("during this run the site was asked for what it lacks; add this to the spec, and build again:\n%s",
		strings.TrimSpace(site.SpecLines(misses)))
}

func confirmReset(ctx context.Context, env *environment.Environment, console Console) error {
	fmt.Fprintf(console.Err, "This removes Kubernetes and etcd, with all their data, from the nodes of %s.\nType the environment's name to go on: ", env.Name)
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(console.In).ReadString('\n') // No answer is a no.
		answer <- line
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case line := <-answer:
		if strings.TrimSpace(line) != env.Name {
			return fault.Usage.Errorf("the reset is not confirmed, and nothing has changed; answer %q, or pass --yes", env.Name)
		}
		return nil
	}
}

func (r *run) prepare(ctx context.Context) error {
	r.step("%s of %s, from bundle %s", r.Action, r.env.Name, r.bundle.ID())
	if pending := r.env.Upgrading; pending != "" && pending != r.bundle.ID() {
		r.log.Warnf("the upgrade to %s is not finished, so some nodes may be ahead of this bundle; finish it with `spraycan upgrade %s --bundle %[1]s`", pending, r.env.Name)
	}
	if warning := site.ExpiryWarning(r.env.Site().OwnCertificateExpires(), time.Now()); warning != "" {
		r.log.Warnf("%s", warning)
	}
	if own := os.Getenv("ANSIBLE_CONFIG"); own != "" && own != filepath.Join(r.tree(), "ansible.cfg") {
		r.log.Warnf("kubespray needs its own ansible.cfg, so %s is not read; give its settings as ANSIBLE_ variables", own)
	}
	return r.refreshForAction(ctx, r.log)
}

func (r *run) refreshForAction(ctx context.Context, log *ui.Log) error {
	err := r.refresh(ctx, log)
	// A reset fetches no file or image, and the inventory may be ahead of the pin after a failed upgrade.
	if r.Action == Reset && errors.Is(err, fault.Missing) && exists(r.path("overrides.yml")) {
		log.Warnf("bundle %s does not cover the inventory, so the reset uses the overrides of the last run", r.bundle.ID())
		err = r.reopen(ctx, log)
	}
	if err != nil {
		return err
	}
	if !exists(filepath.Join(r.tree(), r.Action.playbook())) {
		return fault.Missing.Errorf("the kubespray of bundle %s has no %s; build it from a whole tree", r.bundle.ID(), r.Action.playbook())
	}
	if err := r.checkVersions(ctx, log); err != nil {
		return err
	}
	return r.env.ClaimArtifacts()
}

func (r *run) movesPin() bool { return r.bundle.ID() != r.env.Bundle && !r.args.changeNothing() }

// noteBeginning saves that nodes may reach the run's versions, and depend on its bundle, from now on.
func (r *run) noteBeginning(context.Context) error {
	if r.args.changeNothing() {
		return nil
	}
	if r.movesPin() {
		r.env.Upgrading = r.bundle.ID()
	}
	r.env.LastRun().Effect = environment.PartialEffect
	r.env.LastRun().Target = r.target
	return r.env.Save()
}

// noteCompletion saves that every host has come through, whatever becomes of the addons.
func (r *run) noteCompletion(context.Context) error {
	if r.args.changeNothing() || r.args.partial() {
		return nil
	}
	r.env.LastRun().Effect = environment.CompleteEffect
	return r.env.Save()
}

// movePin leaves the saving to the end of the run.
func (r *run) movePin(context.Context) error {
	switch {
	case r.movesPin() && r.args.partial():
		r.log.Warnf("%s stays pinned to %s until an upgrade of all its hosts and tasks succeeds; "+
			"finish with `spraycan upgrade %[1]s --bundle %[3]s`", r.env.Name, r.env.Bundle, r.bundle.ID())
	case r.movesPin():
		r.env.Bundle, r.env.Upgrading = r.bundle.ID(), ""
		r.step("%s is now pinned to %s", r.env.Name, r.env.Bundle)
	case (r.Action == Reset || r.Action == Upgrade) && !r.args.partial() && !r.args.changeNothing():
		r.env.Upgrading = ""
	}
	return nil
}
