package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/cluster/deploy"
	"github.com/spraycan/spraycan/internal/cluster/environment"
)

func (a *app) smokeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "smoke ENV",
		Short: "Check that a cluster works",
		Long: `Checks that the nodes and system pods are Ready, that a node pulls an image from the site, and
that DNS answers a pod. For that it starts one pod in kube-system, and deletes it afterwards.`,
		Example: "  spraycan smoke prod --timeout 10m",
		Args:    cobra.ExactArgs(1),
	}
	asJSON := jsonFlag(command)
	timeout := command.Flags().Duration("timeout", 2*time.Minute, "how long each check may take to pass")
	return onEnvironment(command, func(ctx context.Context, env *environment.Environment, _ []string) error {
		results, err := deploy.Smoke(ctx, env, *timeout, a.log)
		if err != nil {
			return err
		}
		if *asJSON {
			return errors.Join(printJSON(a.out, results), results.Err())
		}
		return errors.Join(results.Print(a.out), results.Err())
	})
}
