package main

import (
	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/cluster/uninstall"
)

func (a *app) uninstallCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove the service, and with --purge the site's data",
		Long: `Stops and removes the site's service, after which nodes can pull nothing from it. The bundles, the
CA and the environments stay for a later install, unless you pass --purge.

--purge refuses while a command is changing an environment. It also refuses, and names the files,
if the site holds a kubeconfig, credentials, Terraform state or any file of your own.`,
		Example: `  sudo spraycan uninstall
  sudo spraycan uninstall --purge --yes`,
		Args: cobra.NoArgs,

		Annotations: traits(safeToKill),
	}
	dir := siteFlag(command)
	options := uninstall.Options{In: a.in, Out: a.out, Log: a.log}
	command.Flags().BoolVar(&options.Purge, "purge", false, "also delete the bundles, the CA and the environments")
	command.Flags().BoolVarP(&options.Confirmed, "yes", "y", false, "purge without asking")
	command.Flags().BoolVar(&options.DestroyCredentials, "destroy-credentials", false,
		"with --purge, also delete kubeconfigs, credentials, Terraform state and your own files")
	command.RunE = func(command *cobra.Command, _ []string) error {
		options.Dir = *dir
		return uninstall.Run(command.Context(), options)
	}
	return command
}
