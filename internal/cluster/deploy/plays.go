package deploy

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/overrides"
)

// play is one run of ansible-playbook.
type play struct {
	purpose, playbook string
	args              []string
	// optional marks a play whose hosts may be down, and whose failure is only a warning.
	optional bool
	// users marks a playbook of the user's, which gets the groups and the bastion as under exec.
	users bool
	// onNodes marks a playbook that runs kubectl and kubeadm on the nodes, and so gets no KUBECONFIG.
	onNodes bool
	// ownRoles is a directory of the kit whose roles come before kubespray's.
	ownRoles string
	// env has more variables for Ansible.
	env []string
	// quiet shows Ansible's output only if it fails.
	quiet bool
	// impatient gives up soon on a host that is down.
	impatient bool
}

func (r *run) nodesPlay() play {
	return play{
		purpose:  "giving the nodes the site's CA and packages",
		playbook: r.path(nodesPlaybook),
		args:     r.args.forAnyPlaybook(),
	}
}

// plays returns the playbooks of a run, in order.
func (r *run) plays() []play {
	main := r.main
	main.args = slices.Concat(r.members.args, r.playbookVars(), r.args.words())
	if r.args.onlyList() || r.Unreachable || r.Named == nodesPlaybook {
		return []play{main}
	}
	nodes := r.nodesPlay()
	plays := slices.Concat([]play{nodes}, r.factPlays(), []play{main})
	if r.RestoreNodes {
		plays = append(plays, play{
			purpose:  "giving the nodes their own package sources back",
			playbook: nodes.playbook,
			args:     append(r.args.forAnyPlaybook(), "-e", overrides.RestoreNodes),
		})
	}
	return plays
}

// playbookVars returns the arguments that give kubespray the node and the user's confirmation, and let hosts join.
func (r *run) playbookVars() (args []string) {
	if r.Playbook.Change == kubespray.InstallsAllNodes {
		for _, assignment := range r.cluster.JoinVars() {
			args = append(args, "-e", assignment)
		}
	}
	if r.Playbook.HostVariable != "" {
		args = append(args, "-e", r.Playbook.HostVariable+"="+r.Node)
	}
	// Pasted from a dry run, the command leaves the question to kubespray.
	if r.Playbook.Confirmation != "" && (r.Confirmed || !r.DryRun) {
		args = append(args, "-e", r.Playbook.Confirmation)
	}
	return args
}

func (w *workspace) ansiblePlaybook(p play) (*exec.Cmd, error) {
	sources := w.sources
	if p.users {
		sources = w.execInventories()
	}
	var words []string
	for _, source := range sources {
		words = append(words, "-i", source)
	}
	words = append(words, "-e", "@"+w.path("overrides.yml"), "-e", "@"+w.path("environment.yml"))
	words = append(words, "--become", p.playbook)
	command, err := w.command("ansible-playbook", append(words, p.args...)...)
	if err != nil {
		return nil, err
	}
	command.Env = append(command.Env, p.env...)
	if err := w.addForks(command); err != nil {
		return nil, err
	}
	if p.ownRoles != "" {
		if err := w.putRolesFirst(command, p.ownRoles); err != nil {
			return nil, err
		}
	}
	if p.onNodes {
		// A node with a local connection inherits it, and its kubectl and kubeadm have to use the node's own.
		isKubeconfig := func(entry string) bool { return strings.HasPrefix(entry, "KUBECONFIG=") }
		command.Env = slices.DeleteFunc(command.Env, isKubeconfig)
	}
	return command, nil
}

// runPlay runs a playbook, which holds the environment's lock for as long as it lives.
func (r *run) runPlay(ctx context.Context, p play) error {
	command, err := r.ansiblePlaybook(p)
	if err != nil {
		return err
	}
	r.step("%s", p.purpose)
	command.ExtraFiles = []*os.File{r.env.LockFile()}
	if p.optional || p.impatient {
		command.Env = append(command.Env, r.impatientSSH()...)
	}
	var held bytes.Buffer
	out := r.Out
	if p.quiet {
		out = &held
	}
	err = r.runAnsible(ctx, command, out)
	if err == nil {
		return nil
	}
	_, _ = held.WriteTo(r.Err) // A journal never fails.
	if p.optional {
		r.log.Warnf("%s: %v; kubespray stops by itself if it needs what is missing", p.purpose, err)
		return nil
	}
	return fmt.Errorf("%s: %w", p.purpose, err)
}

func (r *run) runPlaybooks(ctx context.Context) error {
	return r.env.RenewFacts(r.gathersFactsOf(), func() error {
		for _, p := range r.plays() {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := r.runPlay(ctx, p); err != nil {
				return err
			}
		}
		return nil
	})
}
