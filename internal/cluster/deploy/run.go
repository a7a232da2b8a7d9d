package deploy

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/process"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/ui"
)

// Options are the choices of a run.
type Options struct {
	Playbook kubespray.Playbook
	// Named is the playbook as the user wrote it, if at all: kubespray's, the user's, a collection's or nodes.yml.
	Named string
	// Node is the host for a playbook that has a HostVariable.
	Node string
	// Bundle is the one to upgrade to. Without it the pin stays.
	Bundle string
	// AnsibleArgs go to ansible-playbook.
	AnsibleArgs   []string
	DryRun        bool
	SkipPreflight bool
	SkipAddons    bool
	// Confirmed runs a destructive playbook without asking.
	Confirmed bool
	// RestoreNodes ends the run by undoing the node role.
	RestoreNodes bool
	// Unreachable removes the Node from the cluster, and leaves the machine alone.
	Unreachable bool
	// ForceVersion lets a cluster go back, or skip a minor version.
	ForceVersion bool
	// Before is done after preflight and before any node is changed, also in a dry run. An error stops the run.
	Before []Work
	// After is done once the playbooks have succeeded, and before the addons.
	After []Work
}

// run is one playbook command in progress.
type run struct {
	Options
	*workspace
	*journal
	args arguments
	// main is the run's own playbook, without arguments. It is set by findPlaybook.
	main    play
	members memberWork
	// target is what the run installs. It is set by checkVersions.
	target *environment.Versions
	// foundForeignNode is set if preflight has found a node of a cluster that spraycan has never prepared.
	foundForeignNode bool
	// reviewed is set once reviewMoveIn has done its work.
	reviewed bool
}

func newRun(env *environment.Environment, options Options, console Console) (*run, error) {
	w, err := newWorkspace(env, cmp.Or(options.Bundle, env.Bundle))
	if err != nil {
		return nil, err
	}
	w.vault = console.Vault
	r := &run{Options: options, workspace: w}
	if err := r.readAnsibleConfig(); err != nil {
		return nil, err
	}
	return r, r.takeArguments(options.AnsibleArgs)
}

// Run runs one of kubespray's playbooks for an environment. If a playbook fails, the error is a
// [fault.Playbook]; if it is interrupted, a [process.ExitError].
func Run(ctx context.Context, env *environment.Environment, options Options, console Console) error {
	if err := env.Lock(); err != nil {
		return err
	}
	defer env.Unlock()
	r, err := newRun(env, options, console)
	if err != nil {
		return err
	}
	if r.Playbook.MovesPin && options.Bundle == "" && env.Upgrading != "" {
		return fault.Usage.Errorf("the upgrade of %s to %s is not finished; pass --bundle %[2]s to go on",
			env.Name, env.Upgrading)
	}
	if err := r.takeNodeVariable(); err != nil {
		return err
	}
	if r.DryRun {
		return r.printCommands(ctx, console)
	}
	if r.Playbook.Destructive() && !r.args.onlyList() {
		if err := r.confirm(ctx, console); err != nil {
			return err
		}
	}
	return record(env, r.Playbook.Command, r.bundle.ID(), console, func(j *journal) error {
		r.journal = j
		skipsAddons := r.SkipAddons && len(r.bundle.Lock.Addons) > 0
		env.LastRun().Partial = r.args.partial() || r.args.changeNothing() || skipsAddons
		env.LastRun().Subject = r.subject()
		return r.perform(ctx)
	})
}

func (r *run) perform(ctx context.Context) error {
	began := time.Now()
	err := inTurn(ctx,
		r.prepare,
		r.planMembers,
		r.checkNodes,
		r.reviewMoveIn,
		r.runBefore,
		r.recordStart,
		r.prepareMembers,
		r.runPlaybooks,
		r.finishMembers,
		r.recordCompletion,
		r.movePin,
		r.runAfter,
		r.applyAddons,
	)
	if err != nil {
		return err
	}
	r.conclude(began)
	return nil
}

// inTurn takes steps until one fails, or the user interrupts.
func inTurn(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) conclude(began time.Time) {
	r.step("%s of %s is done, after %s", r.Playbook.Command, r.env.Name, time.Since(began).Round(time.Second))
}

// confirm asks before a destructive playbook, unless the user has passed --yes.
func (r *run) confirm(ctx context.Context, console Console) error {
	nodes := "the nodes"
	if r.Node != "" {
		nodes = "node " + text.Printable(r.Node)
	}
	return r.ask(ctx, console, fmt.Sprintf("This removes %s, from %s of %s.", r.Playbook.Destroys, nodes, r.env.Name))
}

// ask shows a warning, and has the user type the environment's name.
func (r *run) ask(ctx context.Context, console Console, warning string) error {
	// An operator may have exchanged two environments, so root has to see the inventory first.
	if notice := r.env.TakeNotice(); notice != "" {
		return fault.Usage.Errorf("%s\nno node has been changed; check that this is the inventory of %s, "+
			"and run the %s again", notice, r.env.Name, r.Playbook.Command)
	}
	if r.Confirmed {
		return nil
	}
	fmt.Fprintf(console.Err, "%s\nType the environment's name to go on: ", warning)
	answer, _ := process.Await(ctx, func() (string, error) { // No answer is a no.
		return bufio.NewReader(console.In).ReadString('\n')
	})
	if err := ctx.Err(); err != nil {
		return err
	}
	if strings.TrimSpace(answer) != r.env.Name {
		return fault.Usage.Errorf("the %s is not confirmed, and nothing has changed; answer %q, or pass --yes",
			r.Playbook.Command, r.env.Name)
	}
	return nil
}

func (r *run) prepare(ctx context.Context) error {
	r.announce()
	return r.refreshForPlaybook(ctx, r.log)
}

// announce begins the log of a run, with what each run warns of.
func (r *run) announce() {
	r.step("%s of %s, from bundle %s", r.Playbook.Command, r.env.Name, r.bundle.ID())
	if pending := r.env.Upgrading; pending != "" && pending != r.bundle.ID() {
		r.log.Warnf("the upgrade to %s is not finished, so some nodes may be ahead of this bundle; "+
			"finish it with `spraycan upgrade %s --bundle %[1]s`", pending, r.env.Name)
	}
	if warning := site.ExpiryWarning(r.env.Site().OwnCertificateExpires(), time.Now()); warning != "" {
		r.log.Warnf("%s", warning)
	}
	if warning := r.env.ExpiryWarning(time.Now()); warning != "" {
		r.log.Warnf("%s", warning)
	}
}

// refreshOrReuse refreshes the workspace. A run that installs nothing fetches no file or image, so it
// makes do with the last overrides: the inventory may be ahead of the pin after a failed upgrade.
func (r *run) refreshOrReuse(ctx context.Context, log *ui.Log) error {
	err := r.refresh(ctx, log)
	if r.mayFetch() || !errors.Is(err, fault.Missing) || !exists(r.path("overrides.yml")) {
		return err
	}
	log.Warnf("bundle %s does not cover the inventory, so the %s uses the overrides of the last run",
		r.bundle.ID(), r.Playbook.Command)
	if err := r.reopen(ctx, log); err != nil {
		return err
	}
	planned, err := r.extraVars.addTo(r.bundle)
	if err != nil {
		return err
	}
	if r.readCluster(r.clusterInput(planned)) != nil { // A reset can do without.
		r.cluster = nil
	}
	return nil
}

// refreshForPlaybook refreshes the workspace, and makes every check that needs no node.
func (r *run) refreshForPlaybook(ctx context.Context, log *ui.Log) error {
	if err := r.refreshOrReuse(ctx, log); err != nil {
		return err
	}
	if err := r.findPlaybook(); err != nil {
		return err
	}
	if err := r.checkNodeArgument(); err != nil {
		return err
	}
	if err := r.checkAnsibleConfig(log); err != nil {
		return err
	}
	// Kubespray may have been run by hand since the environment was made, or last took them.
	if err := r.env.AdoptCredentials(log); err != nil {
		return err
	}
	if err := r.checkVersions(ctx, log); err != nil {
		return err
	}
	if err := r.checkAddons(ctx, log); err != nil {
		return err
	}
	return r.env.ClaimArtifacts()
}

// takeNodeVariable reads the node from -e, where a user who names the playbook gives it.
func (r *run) takeNodeVariable() error {
	if r.Playbook.HostVariable == "" {
		return nil
	}
	given := r.extraVars.text(r.Playbook.HostVariable)
	r.Node = cmp.Or(r.Node, given)
	if r.Node == "" || given != "" && given != r.Node {
		return fault.Usage.Errorf("name one node, as in `spraycan %s %s NODE`", r.Playbook.Command, r.env.Name)
	}
	return nil
}

// checkNodeArgument fails unless the node is one host, as kubespray would take a group or a pattern too.
func (r *run) checkNodeArgument() error {
	if r.Playbook.HostVariable == "" {
		return nil
	}
	inventory, err := ansible.LoadInventory(r.vault, r.sources...)
	if err != nil {
		return err
	}
	hosts, _ := inventory.Match("all") // The pattern is valid.
	if !slices.Contains(hosts, r.Node) {
		return fault.Usage.Errorf("the inventory of %s has no host %q%s",
			r.env.Name, r.Node, text.DidYouMean(r.Node, hosts))
	}
	return nil
}
