package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/cluster/deploy"
	"github.com/spraycan/spraycan/internal/cluster/endpoint"
	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/site"
)

// environmentRunner gets the environment of a command's first argument, and the other arguments.
type environmentRunner func(ctx context.Context, env *environment.Environment, rest []string) error

// onEnvironment makes a command whose first argument names an environment.
func onEnvironment(command *cobra.Command, run environmentRunner) *cobra.Command {
	return onSite(command, func(ctx context.Context, s *site.Site, args []string) error {
		env, err := environment.Open(s, args[0])
		if err != nil {
			return err
		}
		return run(ctx, env, args[1:])
	})
}

func (a *app) console() deploy.Console {
	return deploy.Console{In: a.in, Out: a.out, Err: os.Stderr, Vault: a.vault}
}

func (a *app) envCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "env",
		Short:   "Keep named clusters, each with its inventory, bundle and credentials",
		Example: "  spraycan env create prod -i inventory/prod\n  spraycan env show prod",
	}
	command.AddCommand(a.envCreateCommand(), a.envUpdateCommand(), a.envListCommand(), a.envShowCommand(),
		a.envRemoveCommand())
	return command
}

func setupFlags(command *cobra.Command, defaultBundle string) *deploy.Setup {
	setup := &deploy.Setup{}
	flags := command.Flags()
	flags.StringArrayVarP(&setup.Inventories, "inventory", "i", nil,
		"an inventory `file or directory`; repeat it to read several together")
	flags.StringVar(&setup.Bundle, "bundle", "",
		"pin the installed bundle `NAME[/SEQUENCE]` (default "+defaultBundle+")")
	flags.StringVar(&setup.Terraform, "terraform", "",
		"take the hosts from the outputs of this `directory`, or from a file of them")
	flags.BoolVar(&setup.Apply, "apply", false, "run Terraform first, with its state in the environment")
	flags.BoolVarP(&setup.Approved, "yes", "y", false, "apply Terraform's plan without asking")
	flags.StringSliceVar(&setup.Addons.Names, "addons", nil,
		"apply only these `ADDONS` of the bundle, with those that they require; or all, or none")
	flags.StringArrayVar(&setup.Addons.Values, "addon-values", nil,
		"lay a copy of the values in `ADDON=FILE` over the bundle's; FILE may be - or none; repeat it for more")
	flags.StringVar(&setup.AnsibleConfig, "ansible-config", "",
		"use this `file` as your ansible.cfg, or none; with auto, each run looks for one as Ansible does")
	command.Long += keptArgumentsHelp
	endpointFlags(command, &setup.Endpoints)
	return setup
}

const keptArgumentsHelp = `

Arguments after -- are kept, in the place of any earlier ones, and each run gives them to ansible-playbook.`

// keptArguments returns the words after "--", and nil if there is no "--".
func keptArguments(command *cobra.Command) []string {
	dash := command.ArgsLenAtDash()
	if dash < 0 {
		return nil
	}
	return append([]string{}, command.Flags().Args()[dash:]...)
}

const endpointHelp = `

An ENDPOINT is URL[,ca=FILE][,user=NAME,password-file=FILE], or "none" to go back to the site.`

func endpointFlags(command *cobra.Command, given *endpoint.Flags) {
	command.Long += endpointHelp
	flags := command.Flags()
	flags.StringArrayVar(&given.Registry, "registry", nil,
		"pull images from this `ENDPOINT`, filled by publish, in place of the site")
	flags.StringArrayVar(&given.Files, "files", nil,
		"download files and charts from this `ENDPOINT` in place of the site")
	flags.StringArrayVar(&given.Packages, "packages", nil,
		"install OS packages from this `ENDPOINT` in place of the site")
	flags.StringArrayVar(&given.Mirrors, "mirror", nil,
		"fall back on this `ENDPOINT`, another site with the same bundle; repeat it for more")
}

func (a *app) envCreateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "create NAME (-i INVENTORY | --terraform DIR|FILE) [-- ANSIBLE ARGS]",
		Short: "Make an environment for one cluster",
		Long: `Makes an environment and pins it to a bundle, which has to cover the inventory.

The environment links to the inventory, and never writes to it. Go on editing it where it is.

If kubespray has run with the inventory before, or a bundle replaces a mirror, it looks for a running
cluster. It copies that cluster's keys and kubeconfig, reads its version, runtime and registries, and
changes no node.

On a site with operators, an environment that root makes is root's alone: operators can read it,
and use exec and smoke. One that an operator makes is for all operators, and root runs nothing for it.`,
		Example: `  spraycan env create prod -i inventory/prod
  spraycan env create test --terraform infra --apply -i inventory/common --bundle prod/2
  spraycan env create edge -i inventory/edge --mirror https://10.0.0.6:8443,ca=site2.crt`,
		Args: nameThenDash,

		Annotations: traits(readsInventory),
	}
	setup := setupFlags(command, "the one that fits a running cluster, or the one installed last")
	command.MarkFlagsOneRequired("inventory", "terraform")
	return onSite(command, func(ctx context.Context, s *site.Site, args []string) error {
		setup.AnsibleArgs = keptArguments(command)
		return deploy.Create(ctx, s, args[0], *setup, a.console())
	})
}

func (a *app) envUpdateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "update NAME [-- ANSIBLE ARGS]",
		Short: "Change an environment's inventory, pin, addons or endpoints, or read Terraform's outputs again",
		Long: `Changes what an environment is made of, and touches no node. To move a running cluster to other
versions, use upgrade. It also puts back the bundle's own kubespray, kubectl and helm where they were
changed, and keeps the changed files in the environment's directory "changed".

With sudo, --owner USER hands root's environment to the operators. --owner root makes one of theirs
root's alone: name its inventory, Terraform and endpoints again, as an operator may have changed them.`,
		Example: `  spraycan env update prod -i /srv/inventory/prod
  spraycan env update prod --bundle prod/4
  spraycan env update prod --addons multus,shop --addon-values shop=prod.yaml
  spraycan env update prod --registry https://harbor.example.org/k8s,user=nodes,password-file=harbor.txt
  spraycan env update test --apply
  spraycan env update prod -- --user ops --private-key ~/.ssh/ops`,
		Args: nameThenDash,

		Annotations: traits(readsInventory),
	}
	setup := setupFlags(command, "the pinned one")
	command.Flags().StringVar(&setup.Owner, "owner", "",
		"make the environment root's alone, or give it to this `user` and all operators")
	return onEnvironment(command, func(ctx context.Context, env *environment.Environment, _ []string) error {
		setup.AnsibleArgs = keptArguments(command)
		if err := deploy.Update(ctx, env, *setup, a.console()); err != nil {
			return err
		}
		return env.Print(a.out)
	})
}

func (a *app) envListCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "list",
		Short:   "List the environments",
		Example: "  spraycan env list",
		Args:    cobra.NoArgs,
	}
	asJSON := jsonFlag(command)
	return onSite(command, func(_ context.Context, s *site.Site, _ []string) error {
		all, err := environment.List(s)
		if *asJSON {
			return errors.Join(printJSON(a.out, all), err)
		}
		return errors.Join(environment.PrintList(a.out, all), err)
	})
}

func (a *app) envShowCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "show NAME",
		Short:   "Show an environment and its runs",
		Example: "  spraycan env show prod",
		Args:    cobra.ExactArgs(1),
	}
	asJSON := jsonFlag(command)
	return onEnvironment(command, func(_ context.Context, env *environment.Environment, _ []string) error {
		if *asJSON {
			return printJSON(a.out, env.Details())
		}
		return env.Print(a.out)
	})
}

func (a *app) envRemoveCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "remove NAME", Short: "Delete an environment, and leave its cluster and inventory alone",
		Example: "  spraycan env remove test --destroy-credentials", Args: cobra.ExactArgs(1),
	}
	force := command.Flags().Bool("destroy-credentials", false,
		"also delete its kubeconfig, kubespray's credentials, Terraform's state and your own files")
	return onEnvironment(command, func(_ context.Context, env *environment.Environment, _ []string) error {
		return env.Remove(*force)
	})
}
