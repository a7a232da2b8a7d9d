package main

import (
	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/manifests"
)

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the spec's JSON Schema, for an editor",
		Long: `Prints the JSON Schema of spraycan.yaml. An editor that uses the YAML language server
completes, explains and checks a spec whose first line is:

  # yaml-language-server: $schema=spraycan.schema.json`,
		Example: "  spraycan schema > spraycan.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := a.out.Write(manifests.SpecSchema())
			return err
		},
	}
}
