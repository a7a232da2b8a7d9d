package deploy

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/cluster/preflight"
	"github.com/spraycan/spraycan/manifests"
)

// Preflight checks an environment's nodes. Of the options it uses Bundle and AnsibleArgs.
// What it finds is in the report, and no error.
func Preflight(
	ctx context.Context, env *environment.Environment, options Options, console Console,
) (preflight.Report, error) {
	if err := env.Lock(); err != nil {
		return nil, err
	}
	defer env.Unlock()
	r, err := newRun(env, options, console)
	if err != nil {
		return nil, err
	}
	r.journal = newJournal(console, io.Discard)
	if err := r.refresh(ctx, r.log); err != nil {
		return nil, err
	}
	if err := r.checkAnsibleConfig(r.log); err != nil {
		return nil, err
	}
	return r.runPreflight(ctx)
}

func (r *run) runPreflight(ctx context.Context) (preflight.Report, error) {
	r.step("looking at the nodes")
	site := preflight.Site{Endpoints: r.endpoints, Bundle: r.bundle.ID(), Nodes: r.bundle.Lock.Nodes}
	site.Packages = r.bundle.Lock.Find(manifests.KindPackage)
	if r.cluster != nil { // A reset goes on with an inventory that the bundle does not cover.
		site.Hosts = r.cluster.Prerequisites()
	}
	report, err := preflight.Run(site, func(playbook string) error {
		command, err := r.ansiblePlaybook(play{playbook: playbook, args: r.args.forAnyPlaybook()})
		if err != nil {
			return err
		}
		command.Env = append(command.Env, "ANSIBLE_HOST_PATTERN_MISMATCH=ignore")
		command.Env = append(command.Env, r.impatientSSH()...)
		// The report says it better, unless Ansible itself fails.
		var output bytes.Buffer
		if err := r.runAnsible(ctx, command, &output); err != nil {
			_, _ = output.WriteTo(r.Err) // A journal never fails.
			return fmt.Errorf("preflight: %w", err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return append(report, preflight.CheckEndpoints(ctx, r.endpoints, r.bundle.Manifest)...), ctx.Err()
}

func (r *run) checkNodes(ctx context.Context) error {
	if r.SkipPreflight || r.args.onlyList() || r.Unreachable {
		return nil
	}
	report, err := r.runPreflight(ctx)
	if err != nil {
		return err
	}
	r.foundForeignNode = report.HasForeignNode()
	if r.Playbook.Destructive() {
		// A full disk or a wrong address is a reason to remove a node, and none to refuse.
		report.Tolerate()
	}
	if err := report.Print(r.Err); err != nil {
		return err
	}
	if err := report.Err(); err != nil {
		return fmt.Errorf("%w\nno node has been changed; fix this, or pass --skip-preflight", err)
	}
	return nil
}
