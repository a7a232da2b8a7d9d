package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/cluster/addon"
	"github.com/spraycan/spraycan/internal/cluster/deploy"
	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/site"
)

func (a *app) addonCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "addon",
		Short:   "List, apply and remove a bundle's addons",
		Example: "  spraycan addon list prod\n  spraycan addon apply prod multus",
	}
	command.AddCommand(a.addonListCommand(), a.addonApplyCommand(), a.addonRemoveCommand(), &cobra.Command{
		Use: addon.RenameCommand + " TABLE", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error { return addon.Rename(a.out, a.in, args[0], a.log) },
	})
	return command
}

func (a *app) addonListCommand() *cobra.Command {
	return a.onAddons(&cobra.Command{
		Use:     "list [ENV]",
		Short:   "List a bundle's addons, and what a cluster has of them",
		Example: "  spraycan addon list\n  spraycan addon list prod",
		Args:    cobra.MaximumNArgs(1),
	}, &addon.Options{}, func(ctx context.Context, m *addon.Manager, _ []string) (addon.Results, error) {
		return m.List(ctx)
	})
}

// changeFlags are those of the commands that change a cluster.
func changeFlags(command *cobra.Command, force, deleteData string) *addon.Options {
	options := &addon.Options{}
	command.Flags().BoolVar(&options.DryRun, "dry-run", false, "print the steps, and change nothing")
	command.Flags().BoolVar(&options.Force, "force", false, force)
	command.Flags().BoolVar(&options.DeleteData, "delete-data", false, deleteData)
	command.Flags().DurationVar(&options.Timeout, "timeout", addon.DefaultTimeout, "how long each wait may take")
	return options
}

func (a *app) addonApplyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "apply ENV [ADDON...] [-- ANSIBLE ARGS]",
		Short: "Install addons, or bring them in line with the bundle",
		Long: `Applies the named addons, or all of the bundle's, each after those that it requires, and waits
until each is ready. For one that has not changed it only puts back what was edited or deleted.

What an addon no longer has is deleted, unless it holds data, as a volume claim does. That is kept
and listed. Its namespaces and CRDs stay until it is removed.`,
		Example: "  spraycan addon apply prod\n  spraycan addon apply prod rook --dry-run\n  spraycan addon apply --kubeconfig ~/.kube/config --rename-images",
	}
	options := changeFlags(command,
		"run hooks, playbooks and helm even where nothing has changed, and pass images that cannot be renamed",
		"also delete the volume claims and other data that an addon no longer has")
	command.Flags().BoolVar(&options.RenameImages, "rename-images", false, "give images the site's names, for nodes that lack it as a mirror")
	return a.onAddons(command, options, func(ctx context.Context, m *addon.Manager, names []string) (addon.Results, error) {
		return m.Apply(ctx, names)
	})
}

func (a *app) addonRemoveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "remove ENV ADDON...",
		Short: "Take addons off a cluster",
		Long: `Deletes what the addons' manifests and charts made, in the reverse of the order of applying. What
holds data, as a volume claim does, is kept and listed, with its namespace. It refuses an addon that
another requires, and one whose namespaces or CRDs have objects that are not the addon's.`,
		Example: "  spraycan addon remove prod istio --dry-run\n  spraycan addon remove prod --all",
	}
	options := changeFlags(command,
		"delete CRDs even with resources that others made, and do without an uninstall hook that the site has lost",
		"also delete the addon's data, and all that others have in its namespaces and CRDs")
	command.Flags().BoolVar(&options.KeepData, "keep-data", false,
		"go on, and keep the namespaces and CRDs in which others have objects")
	all := command.Flags().Bool("all", false, "remove every addon that the cluster has")
	return a.onAddons(command, options, func(ctx context.Context, m *addon.Manager, names []string) (addon.Results, error) {
		if *all == (len(names) > 0) {
			return nil, fault.Usage.Errorf("either name the addons to remove, or pass --all")
		}
		if m.KeepData && m.DeleteData {
			return nil, fault.Usage.Errorf("pass only one of --keep-data and --delete-data")
		}
		return m.Remove(ctx, names)
	})
}

type addonWork func(ctx context.Context, m *addon.Manager, names []string) (addon.Results, error)

// onAddons makes a command that works on an environment, or on the cluster of --kubeconfig.
func (a *app) onAddons(command *cobra.Command, options *addon.Options, work addonWork) *cobra.Command {
	asJSON := jsonFlag(command)
	kubeconfig := command.Flags().String("kubeconfig", "", "work on the cluster of this `FILE`, and name no environment")
	bundle := command.Flags().String("bundle", "", "take the addons of `NAME[/SEQUENCE]` (default the environment's, or the one installed last)")
	return onSite(command, func(ctx context.Context, s *site.Site, args []string) (err error) {
		m := &addon.Manager{Site: s, Options: *options, Log: a.log}
		run := func(names []string) error {
			results, err := work(ctx, m, names)
			switch {
			case results == nil:
				return err
			case *asJSON:
				return errors.Join(printJSON(a.out, results), err)
			}
			return errors.Join(results.Print(a.out, m.DryRun), err)
		}
		var ansibleArgs []string
		if dash := command.ArgsLenAtDash(); dash >= 0 {
			args, ansibleArgs = args[:dash], args[dash:]
		}
		if m.Bundle, err = s.Find(*bundle); err != nil {
			return err
		}
		looksOnly := command.Name() == "list"
		switch {
		case *kubeconfig != "":
			return m.OnKubeconfig(*kubeconfig, func() error { return run(args) })
		case len(args) == 0 && looksOnly:
			return run(nil)
		case len(args) == 0:
			return fault.Usage.Errorf("name an environment, or a cluster with --kubeconfig")
		}
		env, err := environment.Open(s, args[0])
		if err != nil {
			return err
		}
		onEnv := deploy.AddonWork{Bundle: *bundle, AnsibleArgs: ansibleArgs, Do: func() error { return run(args[1:]) }}
		if !looksOnly && !m.DryRun {
			onEnv.Action = "addon-" + command.Name()
		}
		return deploy.Addons(ctx, env, m, onEnv, a.console())
	})
}
