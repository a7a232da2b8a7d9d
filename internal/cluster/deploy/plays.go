package deploy

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/process"
	"github.com/spraycan/spraycan/internal/ui"
)

// play is one run of ansible-playbook.
type play struct {
	purpose, playbook string
	args              []string
	// optional marks a play whose hosts may be down, and whose failure is only a warning.
	optional bool
}

func (r *run) plays() []play {
	main := play{purpose: "running kubespray's " + r.Action.playbook(), playbook: filepath.Join(r.tree(), r.Action.playbook()), args: r.args.words()}
	// Pasted from a dry run, the command leaves the question to kubespray.
	if r.Action == Reset && (r.Confirmed || !r.DryRun) {
		main.args = append([]string{"-e", "reset_confirmation=yes"}, main.args...)
	}
	if r.args.onlyList() {
		return []play{main}
	}
	nodes := play{purpose: "giving the nodes the site's CA and packages", playbook: r.path("nodes.yml"), args: r.args.forAnyPlaybook()}
	plays := slices.Concat([]play{nodes}, r.factPlays(), []play{main})
	if r.RestoreNodes {
		plays = append(plays, play{purpose: "giving the nodes their own package sources back", playbook: nodes.playbook,
			args: append(r.args.forAnyPlaybook(), "-e", "spraycan_state=absent")})
	}
	return plays
}

func (w *Workspace) ansiblePlaybook(playbook string, args []string) (*exec.Cmd, error) {
	var words []string
	for _, source := range w.sources {
		words = append(words, "-i", source)
	}
	words = append(words, "-e", "@"+w.path("overrides.yml"), "-e", "@"+w.path("environment.yml"), "--become", playbook)
	command, err := w.Command("ansible-playbook", append(words, args...)...)
	if err == nil && filepath.Dir(playbook) == w.tree() {
		// A node with a local connection inherits it, and its kubectl and kubeadm have to use the node's own.
		command.Env = slices.DeleteFunc(command.Env, func(entry string) bool { return strings.HasPrefix(entry, "KUBECONFIG=") })
	}
	return command, err
}

// playLocked runs a playbook that holds the environment's lock for as long as it lives.
func (r *run) playLocked(p play) error {
	command, err := r.ansiblePlaybook(p.playbook, p.args)
	if err != nil {
		return err
	}
	r.step("%s", p.purpose)
	command.ExtraFiles = []*os.File{r.env.LockFile()}
	if p.optional {
		command.Env = append(command.Env, r.impatientSSH()...)
	}
	if err := r.stream(command, r.Out); err != nil && p.optional {
		r.log.Warnf("%s: %v; kubespray stops by itself if it needs what is missing", p.purpose, err)
	} else if err != nil {
		return fmt.Errorf("%s: %w", p.purpose, err)
	}
	return nil
}

func (r *run) runPlaybooks(ctx context.Context) error {
	return r.env.RenewFacts(r.regathered(), func() error {
		for _, p := range r.plays() {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := r.playLocked(p); err != nil {
				return err
			}
		}
		return nil
	})
}

// printCommands writes the files that the commands name, and touches no node.
func (r *run) printCommands(ctx context.Context, console Console) error {
	if err := r.refreshForAction(ctx, ui.NewLog(console.Err)); err != nil {
		return err
	}
	var lines []string
	for _, p := range r.plays() {
		command, err := r.ansiblePlaybook(p.playbook, p.args)
		if err != nil {
			return err
		}
		lines = append(lines, process.Line(command, os.Environ()))
	}
	last, err := r.addonLines()
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(console.Out, strings.Join(append(lines, last...), " &&\n"))
	return err
}
