package main

import (
	"context"
	"fmt"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/cluster/deploy"
	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/fault"
)

func (a *app) execCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "exec ENV -- COMMAND [ARGS]",
		Short: "Run a command with an environment's Ansible, kubectl, helm and kubeconfig",
		Long: `Runs a command in the current directory. The bundle's programs come first on PATH, KUBECONFIG is
the cluster's, and Ansible has the environment's inventory, fact cache and kubespray's ansible.cfg.
$SPRAYCAN_KIT is the directory with kubespray and the overrides.`,
		Example: `  spraycan exec prod -- kubectl get nodes
  spraycan exec prod -- ansible all -m ping
  spraycan exec prod -- bash`,
		Args: nameThenDash,
	}
	return onEnvironment(command, func(ctx context.Context, env *environment.Environment, words []string) error {
		if len(words) == 0 {
			return fault.Usage.Errorf("name a command after --, such as `spraycan exec %s -- kubectl get nodes`", env.Name)
		}
		workspace, err := deploy.Open(ctx, env, a.log)
		if err != nil {
			return err
		}
		program, err := workspace.Interactive(words[0], words[1:]...)
		if err != nil {
			return err
		}
		// The program takes this process's place, and so its terminal, signals and exit status.
		return fmt.Errorf("%s: %w", program.Path, syscall.Exec(program.Path, program.Args, program.Environ()))
	})
}
