package main

import (
	"encoding/json"
	"io"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/secret/vault"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/internal/versions"
)

// app is what commands share. Results go to out, and everything else to log.
type app struct {
	in    io.Reader
	out   io.Writer
	log   *ui.Log
	vault *vault.Keyring
}

func (a *app) rootCommand() *cobra.Command {
	a.vault = &vault.Keyring{}
	root := &cobra.Command{
		Use:   "spraycan",
		Short: "Take kubespray across an air gap",
		Long: `spraycan works out everything that a kubespray release needs for your inventory, packs it
into one signed tarball, and serves that inside the gap.

Exit codes: 0 done, 1 failed, 2 wrong usage or spec, 3 signature or digest mismatch,
4 something needed is missing from the bundle or site, 5 an Ansible playbook failed.`,
		Example: `  # on a connected host
  spraycan init --kubespray v2.31.0 -i inventory/prod --os ubuntu-24.04
  spraycan keygen
  spraycan build --key spraycan.key -o prod.tar

  # inside the gap
  spraycan install prod.tar --pub spraycan.pub --address 10.0.0.5:8443
  spraycan env create prod -i inventory/prod
  spraycan deploy prod`,
		Version:       versions.Spraycan,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	addGroup(root, "On a connected host:",
		a.initCommand(), a.keygenCommand(), a.planCommand(), a.lockCommand(), a.buildCommand(), a.refreshCommand(),
		a.rehearseCommand(), a.schemaCommand())
	addGroup(root, "On either side:",
		a.inspectCommand(), a.verifyCommand(), a.diffCommand(), a.checkCommand(), a.versionCommand())
	addGroup(root, "Inside the gap:",
		a.installCommand(), a.trustCommand(), a.accessCommand(), a.serveCommand(), a.overridesCommand(),
		a.statusCommand(), a.pruneCommand(), a.publishCommand(), a.backupCommand(), a.restoreCommand(),
		a.uninstallCommand())
	addGroup(root, "For a cluster:", a.clusterCommands()...)
	a.addVaultFlags(root)
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}

func jsonFlag(command *cobra.Command) *bool {
	return command.Flags().Bool("json", false, "print JSON")
}

func printJSON[T any](out io.Writer, value T) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
