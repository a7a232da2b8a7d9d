package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/cluster/addon"
	"github.com/spraycan/spraycan/internal/cluster/deploy"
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
	command := &cobra.Command{
		Use:     "list [ENV]",
		Short:   "List a bundle's addons, and what a cluster has of them",
		Example: "  spraycan addon list\n  spraycan addon list prod",
		Args:    cobra.MaximumNArgs(1),
	}
	return a.onAddons(command, &deploy.AddonRequest{}, deploy.ListAddons)
}

// changeFlags adds the flags of the commands that change a cluster. It takes the help of two of them.
func changeFlags(command *cobra.Command, force, deleteData string) *deploy.AddonRequest {
	request := &deploy.AddonRequest{}
	command.Flags().BoolVar(&request.DryRun, "dry-run", false, "print the steps, and change nothing")
	command.Flags().BoolVar(&request.Force, "force", false, force)
	command.Flags().BoolVar(&request.DeleteData, "delete-data", false, deleteData)
	command.Flags().DurationVar(&request.Timeout, "timeout", addon.DefaultTimeout, "how long each wait may take")
	return request
}

func (a *app) addonApplyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "apply ENV [ADDON...] [-- ANSIBLE ARGS]",
		Short: "Install addons, or bring them in line with the bundle",
		Long: `Applies the named addons, or all that the environment has chosen, each after those that it requires,
and waits until each is ready. For one that has not changed it only puts back what was edited or
deleted. One that the cluster has from a later bundle is left alone.

What an addon no longer has is deleted, unless it holds data, as a volume claim does. That is kept
and listed. Its namespaces and CRDs stay until it is removed.`,
		Example: `  spraycan addon apply prod
  spraycan addon apply prod rook --dry-run
  spraycan addon apply --kubeconfig ~/.kube/config --rename-images`,

		Annotations: traits(readsInventory),
	}
	request := changeFlags(command,
		"run hooks, playbooks and helm even where nothing has changed, and pass images that cannot be renamed",
		"also delete the volume claims and other data that an addon no longer has")
	command.Flags().BoolVar(&request.RenameImages, "rename-images", false,
		"give images the site's names, for nodes that lack it as a mirror")
	command.Flags().BoolVar(&request.AllowOlder, "allow-older", false,
		"also replace an addon that the cluster has from a later bundle")
	return a.onAddons(command, request, deploy.ApplyAddons)
}

func (a *app) addonRemoveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "remove ENV ADDON...",
		Short: "Take addons off a cluster",
		Long: `Deletes what the addons' manifests and charts made, in the reverse of the order of applying. What
holds data, as a volume claim does, is kept and listed, with its namespace. It refuses an addon that
another requires, and one whose namespaces or CRDs have objects that are not the addon's.`,
		Example: "  spraycan addon remove prod istio --dry-run\n  spraycan addon remove prod --all",

		Annotations: traits(readsInventory),
	}
	request := changeFlags(command,
		"delete CRDs even with resources that others made, and do without an uninstall hook that the site has lost",
		"also delete the addon's data, and all that others have in its namespaces and CRDs")
	command.Flags().BoolVar(&request.KeepData, "keep-data", false,
		"go on, and keep the namespaces and CRDs in which others have objects")
	command.Flags().BoolVar(&request.All, "all", false, "remove every addon that the cluster has")
	return a.onAddons(command, request, deploy.RemoveAddons)
}

// addonRunner lists, applies or removes addons.
type addonRunner func(context.Context, *site.Site, deploy.AddonRequest, deploy.Console) (addon.Results, error)

// onAddons makes a command that works on an environment, or on the cluster of --kubeconfig.
func (a *app) onAddons(command *cobra.Command, request *deploy.AddonRequest, run addonRunner) *cobra.Command {
	asJSON := jsonFlag(command)
	command.Flags().StringVar(&request.Kubeconfig, "kubeconfig", "",
		"work on the cluster of this `FILE`, and name no environment")
	command.Flags().StringVar(&request.Bundle, "bundle", "",
		"take the addons of `NAME[/SEQUENCE]` (default the environment's, or the one installed last)")
	return onSite(command, func(ctx context.Context, s *site.Site, args []string) error {
		request.Args, request.AnsibleArgs = splitAtDash(command, args)
		results, err := run(ctx, s, *request, a.console())
		switch {
		case results == nil:
			return err
		case *asJSON:
			return errors.Join(printJSON(a.out, results), err)
		}
		return errors.Join(results.Print(a.out, request.DryRun), err)
	})
}
