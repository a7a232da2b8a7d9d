package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/cluster/deploy"
	"github.com/spraycan/spraycan/internal/cluster/environment"
)

func (a *app) execCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "exec ENV -- COMMAND [ARGS]",
		Short: "Run a command with an environment's Ansible, kubectl, helm and kubeconfig",
		Long: `Runs a command in the current directory. The bundle's programs come first on PATH, KUBECONFIG is
the cluster's, and Ansible has the environment's inventory, fact cache and settings.
$SPRAYCAN_KIT is the directory with kubespray and the overrides. The exit status is the command's.`,
		Example: `  spraycan exec prod -- kubectl get nodes
  spraycan exec prod -- ansible all -m ping
  spraycan exec prod -- bash`,
		Args: nameThenDash,
	}
	return onEnvironment(command, func(ctx context.Context, env *environment.Environment, words []string) error {
		return deploy.Exec(ctx, env, words, a.log)
	})
}
