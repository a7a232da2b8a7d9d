package deploy

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/kubespray/controlplane"
)

// memberGroups is the inventory of a kit that has [kubespray.Cluster.MemberGroups].
const memberGroups = "member-groups.yml"

// memberWork is what a run does around kubespray's playbook because hosts leave, or may have been lost.
type memberWork struct {
	// args go to kubespray's playbook, before the user's.
	args          []string
	before, after []func(context.Context) error
}

// planMembers looks at the control plane, and stops a run that would harm it.
func (r *run) planMembers(ctx context.Context) error {
	switch r.Playbook.Members {
	case kubespray.NeedsFirstHosts:
		return r.checkFirstHosts(ctx)
	case kubespray.RemovesHost:
		return r.planRemoval(ctx)
	case kubespray.ReplacesHosts:
		return r.planRecovery(ctx)
	}
	return nil
}

// canLook is false for a run that changes nothing, and for a tree that only downloads.
func (r *run) canLook() bool { return r.cluster.InstallsCluster() && !r.args.changeNothing() }

func (r *run) look(ctx context.Context, more ...string) (*controlplane.State, error) {
	layout := r.cluster.Layout()
	p := memberPlay(controlplane.Look(layout, more...))
	p.ReadOnly = true
	answers, err := Ask[controlplane.Answer](ctx, &Session{r}, p)
	if err != nil {
		return nil, err
	}
	return controlplane.Read(layout, answers)
}

func memberPlay(step controlplane.Step) Play {
	return Play{
		Purpose:  step.Purpose,
		Files:    controlplane.Playbooks(),
		Playbook: step.Playbook,
		Hosts:    step.Hosts,
		Vars:     step.Vars,
	}
}

func (r *run) playing(step controlplane.Step) func(context.Context) error {
	return func(ctx context.Context) error { return (&Session{r}).Play(ctx, memberPlay(step)) }
}

func (r *run) checkFirstHosts(ctx context.Context) error {
	layout := r.cluster.Layout()
	hasOthers := len(layout.ControlPlanes) > 1 || len(layout.Etcd) > 1
	if r.SkipPreflight || r.DryRun || !r.canLook() || !hasOthers {
		return nil
	}
	state, err := r.look(ctx)
	if err != nil {
		return err
	}
	return state.CheckGroups()
}

// useMemberGroups gives kubespray's playbook the groups that it takes for granted.
func (r *run) useMemberGroups() error {
	if r.cluster == nil {
		return r.unreadInventory()
	}
	groups, err := r.cluster.MemberGroups()
	if err != nil {
		return err
	}
	r.members.args = []string{"-i", r.path(memberGroups)}
	return fileio.WriteFileAtomic(r.path(memberGroups), groups, 0o644)
}

// checkLimitHas fails if the user's --limit leaves out one of some hosts.
func (r *run) checkLimitHas(needed ...string) error {
	hosts, err := r.limitedHosts()
	if err != nil {
		return err
	}
	for _, host := range needed {
		if !slices.Contains(hosts, host) {
			return fault.Usage.Errorf("the --limit leaves out %s, which %s needs", host, r.Playbook.Command)
		}
	}
	return nil
}

func (r *run) planRemoval(ctx context.Context) error {
	if err := r.useMemberGroups(); err != nil {
		return err
	}
	layout := r.cluster.Layout()
	r.Unreachable = r.Unreachable || r.cluster.SkipsReset()
	if r.Unreachable && r.RestoreNodes {
		return fault.Usage.Errorf("--restore-nodes has to reach the node; leave out either that or --unreachable")
	}
	if err := errors.Join(r.checkLimitHas(r.Node), controlplane.CheckRemovable(layout, r.Node)); err != nil {
		return err
	}
	if len(r.args.limits()) == 0 { // Otherwise any other host that is down would stop the playbook.
		r.args = append(r.args, option{name: "--limit", value: r.Node, words: limitTo([]string{r.Node})})
	}
	peerURL := ""
	if r.canLook() {
		state, err := r.look(ctx, r.Node)
		if err != nil {
			return err
		}
		if err := state.CheckRemoval(r.Node, r.Unreachable); err != nil {
			return err
		}
		if r.Unreachable && !r.env.HasFacts(r.Node) {
			peerURL = state.PeerURL(r.Node)
		}
		if slices.Contains(layout.ControlPlanes, r.Node) {
			r.members.before = append(r.members.before, r.movingEndpoint(state, r.Node))
		}
	}
	r.members.args = append(r.members.args, "-e", layout.RemovalVars(r.Unreachable, peerURL))
	r.members.after = append(r.members.after, r.adviseAfterRemoval)
	return nil
}

func (r *run) adviseAfterRemoval(context.Context) error {
	if r.DryRun || r.args.changeNothing() {
		return nil
	}
	r.log.Printf("Take %s out of the inventory, or the next run brings it back.", r.Node)
	if slices.Contains(r.cluster.Layout().Keepers(), r.Node) {
		r.log.Printf("Then `spraycan recover %s` joins its replacement, and tells the other hosts.", r.env.Name)
	}
	return nil
}

func (r *run) planRecovery(ctx context.Context) error {
	if err := r.useMemberGroups(); err != nil {
		return err
	}
	r.members.args = append(r.members.args, "-e", kubespray.RecoveryVars)
	if r.cluster.NamesSnapshot() {
		return fault.Usage.Errorf("recover goes on from a surviving member's data, and takes no etcd_snapshot; " +
			"run it without, and then `spraycan etcd restore`")
	}
	if err := r.checkLimitHas(r.cluster.Layout().Keepers()...); err != nil {
		return err
	}
	if !r.canLook() {
		return nil
	}
	state, err := r.look(ctx)
	if err != nil {
		return err
	}
	recovery, err := state.PlanRecovery()
	if err != nil {
		return err
	}
	for _, finding := range recovery.Findings() {
		r.log.Printf("%s", finding)
	}
	if warning := recovery.Warning(); warning != "" {
		if err := (&Session{r}).Confirm(ctx, warning); err != nil {
			return err
		}
	}
	r.members.before = append(r.members.before,
		r.playing(recovery.MendEtcd()), r.movingEndpoint(state), r.playing(recovery.DeleteNodes()))
	r.members.after = append(r.members.after, r.playing(recovery.Finish()))
	return nil
}

// movingEndpoint returns the work that keeps the cluster from naming an API server that is lost, or leaves.
func (r *run) movingEndpoint(state *controlplane.State, leaving ...string) func(context.Context) error {
	return func(ctx context.Context) error {
		answers, err := Ask[controlplane.Answer](ctx, &Session{r}, memberPlay(state.FindEndpoint()))
		if err != nil {
			return err
		}
		var nodes []string
		for _, host := range r.cluster.Hosts() {
			nodes = append(nodes, host.Name)
		}
		step, moves := state.MoveEndpoint(answers, nodes, leaving...)
		if !moves {
			return nil
		}
		if err := r.moveKubeconfig(step.Vars.OldEndpoint, step.Vars.NewEndpoint); err != nil {
			return err
		}
		return r.playing(step)(ctx)
	}
}

func (r *run) moveKubeconfig(from, to string) error {
	content, err := os.ReadFile(r.env.Kubeconfig())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	moved := bytes.ReplaceAll(content, []byte("https://"+from), []byte("https://"+to))
	return fileio.WriteFileAtomic(r.env.Kubeconfig(), moved, 0o600)
}

func (r *run) prepareMembers(ctx context.Context) error { return inTurn(ctx, r.members.before...) }

func (r *run) finishMembers(ctx context.Context) error { return inTurn(ctx, r.members.after...) }
