package main

import (
	"cmp"
	"context"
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
sequence number by which a site tells your bundles apart.

With --check it leaves the lock as it is, and tells whether it is current: exit 0 if so, and else
exit 2 with what differs. That fetches no more than plan does.`,
		Example: "  spraycan lock\n  spraycan lock -f prod/spraycan.yaml\n  spraycan lock --check --json",
		Args:    cobra.NoArgs,

		Annotations: traits(safeToKill, readsInventory),
	}
	options := a.projectFlags(command)
	asJSON := jsonFlag(command)
	check := command.Flags().Bool("check", false, "only tell whether the lock is current")
	command.RunE = func(command *cobra.Command, _ []string) error {
		proj, err := project.Open(*options)
		if err != nil {
			return err
		}
		if *check {
			return a.checkLock(command.Context(), proj, *asJSON)
		}
		lock, err := build.Lock(command.Context(), proj)
		if err != nil {
			return err
		}
		summary := build.SummarizeLock(proj.LockPath, lock)
		return printResult(a.out, summary, summary.Report(), *asJSON)
	}
	return command
}

func (a *app) checkLock(ctx context.Context, proj *project.Project, asJSON bool) error {
	check, err := build.CheckLock(ctx, proj)
	if err != nil {
		return err
	}
	return cmp.Or(printResult(a.out, check, check.Report(), asJSON), check.Err())
}

// printResult prints either the result as JSON, or its report.
func printResult[T any](out io.Writer, result T, report string, asJSON bool) error {
	if asJSON {
		return printJSON(out, result)
	}
	_, err := io.WriteString(out, report)
	return err
}
