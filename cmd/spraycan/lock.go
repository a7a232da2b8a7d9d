package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/connected/build"
	"github.com/spraycan/spraycan/internal/connected/project"
)

func (a *app) lockCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "lock",
		Short: "Pin every byte of the plan in spraycan.lock",
		Long: `Pins each artifact of the plan by digest and size, in spraycan.lock beside the spec.
What the lock already pins does not move. Keep the lock in version control: it holds the
sequence number by which a site tells your bundles apart.`,
		Example: "  spraycan lock\n  spraycan lock -f prod/spraycan.yaml",
		Args:    cobra.NoArgs,
	}
	options := a.projectFlags(command)
	asJSON := jsonFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		proj, err := project.Open(*options)
		if err != nil {
			return err
		}
		lock, err := build.Lock(command.Context(), proj)
		if err != nil {
			return err
		}
		summary := build.SummarizeLock(proj.LockPath, lock)
		if *asJSON {
			return printJSON(a.out, summary)
		}
		_, err = io.WriteString(a.out, summary.Report())
		return err
	}
	return command
}
