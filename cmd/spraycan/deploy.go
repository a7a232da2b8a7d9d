package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/cluster/certs"
	"github.com/spraycan/spraycan/internal/cluster/deploy"
	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/kubespray"
)

// nameThenDash accepts an environment's name, and further words only after "--".
func nameThenDash(command *cobra.Command, args []string) error {
	if own, _ := splitAtDash(command, args); len(own) != 1 {
		return errors.New("name one environment, and put all that is to be passed on after --")
	}
	return nil
}

// nameAndNodeThenDash is nameThenDash for a command that also takes a node.
func nameAndNodeThenDash(command *cobra.Command, args []string) error {
	if own, _ := splitAtDash(command, args); len(own) != 2 {
		return errors.New("name one environment and one node, and put all that is to be passed on after --")
	}
	return nil
}

// splitAtDash returns the arguments before "--", and those after it.
func splitAtDash(command *cobra.Command, args []string) (own, passedOn []string) {
	if dash := command.ArgsLenAtDash(); dash >= 0 {
		return args[:dash], args[dash:]
	}
	return args, nil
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

		Annotations: traits(readsInventory),
	}
	asJSON := jsonFlag(command)
	bundle := command.Flags().String("bundle", "",
		"check against this bundle, as `NAME[/SEQUENCE]` (default the pinned one)")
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

const playbookHelp = `.

Runs preflight, gives the nodes the site's CA and packages, and runs kubespray's own playbook.
Arguments after -- go to ansible-playbook. The output is also kept in the environment's logs.
If a playbook fails, the exit code is 5, and the message and the history have Ansible's own.`

const versionCheckHelp = `

It refuses to take Kubernetes or kubespray back, or past a minor version. It asks the cluster for
its versions, and goes by the environment's history where the cluster does not answer.`

const forceVersionHelp = "go on even if the cluster would go back or skip a minor version, which can destroy it"

// clusterCommands returns the commands that work on a cluster, with one for each playbook.
func (a *app) clusterCommands() []*cobra.Command {
	commands := []*cobra.Command{a.envCommand(), a.preflightCommand()}
	for _, playbook := range kubespray.Playbooks() {
		commands = append(commands, a.playbookCommand(playbook))
	}
	return append(commands, a.runCommand(), a.smokeCommand(), a.certsCommand(), a.etcdCommand(), a.surveyCommand(),
		a.patchCommand(), a.addonCommand(), a.execCommand())
}

func (a *app) playbookCommand(playbook kubespray.Playbook) *cobra.Command {
	command := &cobra.Command{
		Use:     playbook.Command + " ENV [-- ANSIBLE ARGS]",
		Short:   playbook.Summary,
		Long:    playbook.Summary + playbookHelp,
		Example: playbook.Example,
		Args:    nameThenDash,

		Annotations: traits(readsInventory),
	}
	if playbook.Details != "" {
		command.Long += "\n\n" + playbook.Details
	}
	takesNode := playbook.HostVariable != ""
	if takesNode {
		command.Use = playbook.Command + " ENV NODE [-- ANSIBLE ARGS]"
		command.Args = nameAndNodeThenDash
	}
	options := playbookFlags(command, playbook)
	return onEnvironment(command, func(ctx context.Context, env *environment.Environment, rest []string) error {
		if takesNode {
			options.Node = rest[0]
			rest = rest[1:]
		}
		options.AnsibleArgs = rest
		return deploy.Run(ctx, env, *options, a.console())
	})
}

// playbookFlags gives a command the flags that its playbook calls for.
func playbookFlags(command *cobra.Command, playbook kubespray.Playbook) *deploy.Options {
	options := &deploy.Options{Playbook: playbook}
	flags := command.Flags()
	flags.BoolVar(&options.DryRun, "dry-run", false, "print the commands, and change no node")
	flags.BoolVar(&options.SkipPreflight, "skip-preflight", false, "do not look at the nodes first")
	if playbook.Change == kubespray.UpgradesCluster {
		options.Before = append(options.Before, snapshotFirst(command))
	}
	if playbook.Installs() {
		options.After = append(options.After, certs.NoteAfterRun)
		command.Long += versionCheckHelp
		flags.BoolVar(&options.ForceVersion, "force-version", false, forceVersionHelp)
	}
	if playbook.AppliesAddons {
		flags.BoolVar(&options.SkipAddons, "skip-addons", false, "do not apply the bundle's addons at the end")
	}
	if playbook.MovesPin {
		flags.StringVar(&options.Bundle, "bundle", "",
			"the bundle to move to, as `NAME[/SEQUENCE]`; the pin follows on success (default the pinned one)")
	}
	if playbook.Destructive() || playbook.Members == kubespray.ReplacesHosts {
		flags.BoolVarP(&options.Confirmed, "yes", "y", false, "do not ask first")
	}
	if playbook.Members == kubespray.RemovesHost {
		flags.BoolVar(&options.Unreachable, "unreachable", false,
			"the machine is gone: do not reset it, and wait only 30s for its pods")
	}
	if playbook.Destructive() {
		flags.BoolVar(&options.RestoreNodes, "restore-nodes", false,
			"also remove the site's CA and login from the nodes, and give them their package sources back")
	}
	return options
}
