package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/cluster/certs"
	"github.com/spraycan/spraycan/internal/cluster/deploy"
	"github.com/spraycan/spraycan/internal/cluster/environment"
)

func (a *app) certsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "certs ENV [-- ANSIBLE ARGS]",
		Short: "List a cluster's certificates, or renew them",
		Long: `Lists when the certificates of the control plane, etcd, the kubelets and the environment's kubeconfig
expire. It notes the dates, and "status", /metrics and each run warn from 60 days before the first.
It exits 1 if one has expired, or a host cannot be read.

--renew renews all but the CAs, one host at a time. It restarts that host's kubelet and control
plane, waits until they serve the new certificates, and stops at the first host that does not. It
needs no API server, so it also works once the certificates have expired.`,
		Example: `  spraycan certs prod
  spraycan certs prod --renew
  spraycan certs prod --renew -- --limit '!worker3'`,
		Args: nameThenDash,

		Annotations: traits(readsInventory),
	}
	asJSON := jsonFlag(command)
	renew := command.Flags().Bool("renew", false, "renew the certificates, and then list them")
	dryRun := command.Flags().Bool("dry-run", false, "read the hosts and print the steps, and change nothing")
	return onEnvironment(command, func(ctx context.Context, env *environment.Environment, rest []string) error {
		job := deploy.Job{Action: "certs", AnsibleArgs: rest, DryRun: *dryRun, ReadOnly: true}
		work := certs.List
		if *renew {
			job = deploy.Job{Action: "certs-renew", AnsibleArgs: rest, DryRun: *dryRun}
			work = certs.Renew
		}
		return deploy.Do(ctx, env, job, a.consoleBesideResult(), func(ctx context.Context, s *deploy.Session) error {
			report, err := work(ctx, s)
			switch {
			case report == nil:
				return err
			case *asJSON:
				return errors.Join(printJSON(a.out, report), err)
			}
			return errors.Join(report.Print(a.out, time.Now()), err)
		})
	})
}

// consoleBesideResult keeps Ansible's output from standard output, which is for the command's result.
func (a *app) consoleBesideResult() deploy.Console {
	console := a.console()
	console.Out = console.Err
	return console
}
