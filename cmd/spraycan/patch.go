package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/cluster/deploy"
	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/cluster/patch"
	"github.com/spraycan/spraycan/internal/fault"
)

func (a *app) surveyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "survey ENV -o FILE [-- ANSIBLE ARGS]",
		Short: "Write down what the nodes have, so that a bundle can carry their updates",
		Long: `Lists each host's packages, kernels and versions, the images of the cluster's pods, and what the site
was asked for and lacks. It changes no node. The file is JSON that a person can read and approve, and
has no secret. Carry it out of the air gap, and list it under survey in the spec.`,
		Example: "  spraycan survey prod -o prod.json",
		Args:    nameThenDash,

		Annotations: traits(readsInventory),
	}
	job := deploy.Job{Action: "survey", ReadOnly: true}
	output := command.Flags().StringP("output", "o", "", "the `file` to write")
	command.Flags().BoolVar(&job.DryRun, "dry-run", false, "read the hosts, and write no file")
	command.MarkFlagsOneRequired("output")
	return onEnvironment(command, func(ctx context.Context, env *environment.Environment, rest []string) error {
		job.AnsibleArgs = rest
		return deploy.Do(ctx, env, job, a.console(), func(ctx context.Context, s *deploy.Session) error {
			return patch.Survey(ctx, s, *output)
		})
	})
}

func (a *app) patchCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "patch ENV [-- ANSIBLE ARGS]",
		Short: "Install a bundle's OS updates, node by node",
		Long: `Drains each node that has updates, installs them, reboots it if it would go on running old code, and
waits until it is Ready. It stops at the first host that fails, and leaves that node cordoned. Run it
again to go on.

The bundle must have been built with a survey, for the cluster's kubespray and Kubernetes. If hosts
have packages that came after that survey, it installs the rest and exits 4.`,
		Example: `  spraycan patch prod --bundle prod/5 --dry-run
  spraycan patch prod --bundle prod/5 -- --limit worker1
  spraycan patch prod`,
		Args: nameThenDash,

		Annotations: traits(readsInventory),
	}
	job := deploy.Job{Action: "patch"}
	var options patch.Options
	flags := command.Flags()
	flags.StringVar(&job.Bundle, "bundle", "",
		"take the updates from this bundle and pin it, as `NAME[/SEQUENCE]` (default the pinned one)")
	flags.BoolVar(&job.DryRun, "dry-run", false, "print what each host would install, and change nothing")
	flags.BoolVar(&options.NoDrain, "no-drain", false, "only cordon each node, and leave its pods on it")
	flags.BoolVar(&options.NoReboot, "no-reboot", false, "leave the reboots to a later run")
	flags.DurationVar(&options.Timeout, "timeout", 15*time.Minute, "how long a drain, or a node's return, may take")
	return onEnvironment(command, func(ctx context.Context, env *environment.Environment, rest []string) error {
		if options.Timeout <= 0 {
			return fault.Usage.Errorf("--timeout is %s; give it a time such as 15m", options.Timeout)
		}
		job.AnsibleArgs = rest
		return deploy.Do(ctx, env, job, a.console(), func(ctx context.Context, s *deploy.Session) error {
			return patch.Apply(ctx, s, options)
		})
	})
}
