package main

import (
	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/connected/plan"
	"github.com/spraycan/spraycan/internal/connected/project"
)

func (a *app) planCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "plan",
		Short: "List what the bundle needs, and why",
		Long: `Evaluates kubespray's own variables for your inventories, as Ansible would, and lists each
artifact with what asks for it. It fetches only kubespray, and the charts and manifests
that it looks inside for images.

It ends with the gaps: what may make a deployment incomplete or wrong. lock and build stop at a gap
until it is cured, or waived in the spec.`,
		Example: `  spraycan plan
  spraycan plan --json --offline | jq -r '.artifacts[] | select(.kind == "image").ref'`,
		Args: cobra.NoArgs,

		Annotations: traits(safeToKill, readsInventory),
	}
	options := a.projectFlags(command)
	asJSON := jsonFlag(command)
	command.Flags().BoolVar(&options.Offline, "offline", false,
		"fetch nothing, and list as gaps what could not be looked inside")
	command.RunE = func(command *cobra.Command, _ []string) error {
		proj, err := project.Open(*options)
		if err != nil {
			return err
		}
		planned, err := plan.New(command.Context(), proj)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(a.out, planned)
		}
		return planned.WriteTable(a.out)
	}
	return command
}
