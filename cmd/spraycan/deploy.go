package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/cluster/deploy"
	"github.com/spraycan/spraycan/internal/cluster/environment"
)

// nameThenDash accepts an environment's name, and further words only after "--".
func nameThenDash(command *cobra.Command, args []string) error {
	if dash := command.ArgsLenAtDash(); dash == 1 || dash < 0 && len(args) == 1 {
		return nil
	}
	return errors.New("name one environment, and put all that is to be passed on after --")
}

func (a *app) preflightCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "preflight ENV [-- ANSIBLE ARGS]",
		Short: "Check that the real nodes are what the bundle was built for",
		Long: `Looks at every node, and changes nothing: its OS and architecture against the bundle, whether it
reaches the site and accepts its certificate, its clock, disk and address, and the inventory's
proxies and time servers. A node needs no Python for this.`,
		Example: `  spraycan preflight prod
  spraycan preflight prod --bundle prod/4 -- --limit worker3`,
		Args: nameThenDash,
	}
	asJSON := jsonFlag(command)
	bundle := command.Flags().String("bundle", "", "check against this bundle, as `NAME[/SEQUENCE]` (default the pinned one)")
	return onEnvironment(command, func(ctx context.Context, env *environment.Environment, rest []string) error {
		report, err := deploy.Preflight(ctx, env, deploy.Options{Bundle: *bundle, AnsibleArgs: rest}, a.console())
		if err != nil {
			return err
		}
		if *asJSON {
			return errors.Join(printJSON(a.out, report), report.Err())
		}
		return errors.Join(report.Print(a.out), report.Err())
	})
}

// playbookCommand makes the command for options.Action.
func (a *app) playbookCommand(options *deploy.Options, short, example string) *cobra.Command {
	command := &cobra.Command{
		Use:   string(options.Action) + " ENV [-- ANSIBLE ARGS]",
		Short: short,
		Long: short + `.

Runs preflight, gives the nodes the site's CA and packages, and runs kubespray's own playbook.
Arguments after -- go to ansible-playbook, and its exit status is this command's. The output is
also kept in the environment's logs.`,
		Example: example,
		Args:    nameThenDash,
	}
	command.Flags().BoolVar(&options.DryRun, "dry-run", false, "print the commands, and touch no node")
	command.Flags().BoolVar(&options.SkipPreflight, "skip-preflight", false, "do not look at the nodes first")
	if options.Action != deploy.Reset {
		command.Long += `

It refuses to take Kubernetes or kubespray back, or past a minor version. It asks the cluster for
its versions, and goes by the environment's history where the cluster does not answer.`
		command.Flags().BoolVar(&options.ForceVersion, "force-version", false,
			"go on even if the cluster would go back or skip a minor version, which can destroy it")
	}
	if options.Action == deploy.Deploy || options.Action == deploy.Upgrade {
		command.Flags().BoolVar(&options.SkipAddons, "skip-addons", false, "do not apply the bundle's addons at the end")
	}
	return onEnvironment(command, func(ctx context.Context, env *environment.Environment, rest []string) error {
		options.AnsibleArgs = rest
		return deploy.Run(ctx, env, *options, a.console())
	})
}

func (a *app) deployCommand() *cobra.Command {
	return a.playbookCommand(&deploy.Options{Action: deploy.Deploy}, "Install a cluster, or bring it in line with its inventory",
		"  spraycan deploy prod\n  spraycan deploy prod -- --user ops --vault-password-file vault.txt")
}

func (a *app) scaleCommand() *cobra.Command {
	return a.playbookCommand(&deploy.Options{Action: deploy.Scale}, "Add the inventory's new workers to a cluster",
		"  spraycan scale prod -- --limit worker3")
}

func (a *app) upgradeCommand() *cobra.Command {
	options := &deploy.Options{Action: deploy.Upgrade}
	command := a.playbookCommand(options, "Upgrade a cluster, node by node", "  spraycan upgrade prod --bundle prod/4")
	command.Flags().StringVar(&options.Bundle, "bundle", "", "the bundle to move to, as `NAME[/SEQUENCE]`; the pin follows on success (default the pinned one)")
	return command
}

func (a *app) resetCommand() *cobra.Command {
	options := &deploy.Options{Action: deploy.Reset}
	command := a.playbookCommand(options, "Remove a cluster and its data from the nodes", "  spraycan reset prod\n  spraycan reset prod --yes --restore-nodes")
	command.Flags().BoolVarP(&options.Confirmed, "yes", "y", false, "do not ask first")
	command.Flags().BoolVar(&options.RestoreNodes, "restore-nodes", false, "also remove the site's CA from the nodes, and give them their package sources back")
	return command
}
