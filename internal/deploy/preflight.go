package deploy

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/spraycan/spraycan/internal/environment"
	"github.com/spraycan/spraycan/internal/preflight"
)

// Preflight looks at an environment's nodes with the Bundle and AnsibleArgs of options.
// What it finds is in the report, and no error.
func Preflight(ctx context.Context, env *environment.Environment, options Options, console Console) (preflight.Report, error) {
	if err := env.Lock(); err != nil {
		return nil, err
	}
	defer env.Unlock()
	w, err := newWorkspace(env, cmp.Or(options.Bundle, env.Bundle))
	if err != nil {
		return nil, err
	}
	r := &run{Workspace: w, journal: newJournal(console, io.Discard), args: options.AnsibleArgs}
	if err := r.refresh(ctx, r.log); err != nil {
		return nil, err
	}
	return r.survey()
}

func (r *run) survey() (preflight.Report, error) {
	r.step("looking at the nodes")
	s := r.env.Site()
	return preflight.Run(preflight.Site{URL: s.URL(), Bundle: r.bundle.ID(), Nodes: r.bundle.Lock.Nodes}, func(playbook string) error {
		command, err := r.ansiblePlaybook(playbook, r.args.forAnyPlaybook())
		if err != nil {
			return err
		}
		command.Env = append(command.Env, "ANSIBLE_HOST_PATTERN_MISMATCH=ignore")
		// The report says it better, unless Ansible itself fails.
		var output bytes.Buffer
		if err := r.stream(command, &output); err != nil {
			_, _ = output.WriteTo(r.Err) // A journal never fails.
			return fmt.Errorf("preflight: %w", err)
		}
		return nil
	})
}

func (r *run) checkNodes(context.Context) error {
	if r.SkipPreflight || r.args.onlyList() {
		return nil
	}
	report, err := r.survey()
	if err != nil {
		return err
	}
	if r.Action == Reset {
		// A full disk or a wrong address is a reason to reset, and none to refuse.
		report.Tolerate()
	}
	if err := report.Print(r.Err); err != nil {
		return err
	}
	if err := report.Err(); err != nil {
		return fmt.Errorf("%w\nno node has been changed; mend this, or pass --skip-preflight", err)
	}
	return nil
}
