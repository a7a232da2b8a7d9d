package main

import "github.com/spf13/cobra"

// A trait is a property of a command that main or the root command acts on.
type trait string

const (
	// safeToKill marks a command that loses nothing wherever it ends. The others wait for Ansible,
	// Terraform or a cluster, or are done in an instant.
	safeToKill trait = "safe-to-kill"
	// endsAtCtrlC marks a command that Ctrl-C may kill, but that ends in its own time after SIGTERM.
	endsAtCtrlC trait = "ends-at-ctrl-c"
	// frugal marks a command whose heap is mostly buffers, which cost the collector next to nothing.
	frugal trait = "frugal"
	// readsInventory marks a command that takes Ansible's options for vault passwords.
	readsInventory trait = "reads-inventory"
)

// traits returns the Annotations of a command that has these traits.
func traits(list ...trait) map[string]string {
	annotations := map[string]string{}
	for _, t := range list {
		annotations[string(t)] = "true"
	}
	return annotations
}

func (t trait) of(command *cobra.Command) bool { return command.Annotations[string(t)] != "" }
