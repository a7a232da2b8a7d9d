package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/cluster/prune"
	"github.com/spraycan/spraycan/internal/site"
)

func (a *app) pruneCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "prune",
		Short: "Free the bundles that nothing needs",
		Long: `Removes each bundle that is not the newest of its name and that no environment needs, with its
trees and virtualenvs, and whatever killed commands have left. It prints why each other bundle
stays. It works on a full disk, and the server needs no restart.

A bundle also stays where an environment may need it: as a step of an upgrade that lies ahead, or
for what an earlier run left in the cluster. So does one that "overrides" has given out. --release
lets such a bundle go. Files of your own in a freed bundle's kit stay where they are.`,
		Example: `  spraycan prune --dry-run
  sudo spraycan prune
  sudo spraycan prune --keep prod/3 --release prod/1`,
		Args: cobra.NoArgs,

		Annotations: traits(safeToKill),
	}
	options := prune.Options{Log: a.log}
	asJSON := jsonFlag(command)
	flags := command.Flags()
	flags.BoolVar(&options.DryRun, "dry-run", false, "print the plan, and change nothing")
	flags.StringSliceVar(&options.Keep, "keep", nil,
		"a `bundle` to keep as well, as for a cluster that has no environment here (repeatable)")
	flags.StringSliceVar(&options.Release, "release", nil,
		"a `bundle` that is kept in case of need, and that you know to be unused (repeatable)")
	return onSite(command, func(ctx context.Context, s *site.Site, _ []string) error {
		plan, err := prune.Run(ctx, s, options)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(a.out, plan)
		}
		return plan.Print(a.out)
	})
}
