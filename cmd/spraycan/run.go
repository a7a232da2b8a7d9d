package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/cluster/deploy"
	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/kubespray"
)

func (a *app) runCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   kubespray.RunCommand + " ENV PLAYBOOK [-- ANSIBLE ARGS]",
		Short: "Run any playbook, kubespray's or your own",
		Long: `Runs a playbook as deploy runs its own: under the environment's lock, after preflight and the node role,
with the overrides, a log and an entry in the history.

PLAYBOOK is a path in the bundle's kubespray, a file of yours, or NAMESPACE.COLLECTION.NAME. One of
kubespray's that has a command of its own runs as that command, with the same checks.

nodes.yml is the node role alone. It gives the nodes the site's present address, CA and login.`,
		Example: `  spraycan run prod ./hardening.yml -- --limit worker3
  spraycan run prod nodes.yml`,
		Args: func(command *cobra.Command, args []string) error {
			if own, _ := splitAtDash(command, args); len(own) != 2 || own[1] == "" {
				return errors.New("name one environment and one playbook, and put all that is to be passed on after --")
			}
			return nil
		},

		Annotations: traits(readsInventory),
	}
	options := playbookFlags(command, kubespray.PlaybookAt(""))
	flags := command.Flags()
	flags.BoolVarP(&options.Confirmed, "yes", "y", false, "do not ask before a playbook of kubespray's that destroys")
	flags.BoolVar(&options.ForceVersion, "force-version", false, forceVersionHelp)
	return onEnvironment(command, func(ctx context.Context, env *environment.Environment, rest []string) error {
		options.AnsibleArgs = rest[1:]
		options.Named = rest[0]
		options.Playbook = deploy.PlaybookNamed(options.Named)
		// Such as the snapshot before an upgrade.
		ofItsCommand := playbookFlags(&cobra.Command{}, options.Playbook)
		options.Before = ofItsCommand.Before
		options.After = ofItsCommand.After
		return deploy.Run(ctx, env, *options, a.console())
	})
}
