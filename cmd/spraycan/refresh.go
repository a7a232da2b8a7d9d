package main

import (
	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/builder"
)

func (a *app) refreshCommand() *cobra.Command {
	var changes builder.Changes
	command := &cobra.Command{
		Use:   "refresh",
		Short: "Move the spec and the lock to new versions, and show what changes",
		Long: `Edits the spec, keeping its comments, locks it again and prints the difference. Only what the
edit calls for moves. Without an edit, it takes in what has changed upstream: moved tags, files
without a checksum, and updates of packages, wheels, charts and Galaxy content.
If anything fails, the spec and the lock stay as they were.`,
		Example: `  spraycan refresh --dry-run
  spraycan refresh --kubespray v2.31.0 --set kube_version=1.35.4`,
		Args: cobra.NoArgs,
	}
	options, asJSON, flags := a.builderFlags(command), jsonFlag(command), command.Flags()
	flags.StringVar(&changes.Kubespray, "kubespray", "", "the `release` to move to: a tag or commit, or a directory, tarball or URL")
	flags.StringArrayVar(&changes.Vars, "set", nil, "set one of the spec's vars, as `VAR=VALUE`; may be repeated")
	flags.BoolVar(&changes.Updates, "updates", false, "with --kubespray or --set, also take in what has changed upstream")
	flags.BoolVar(&changes.DryRun, "dry-run", false, "write nothing but the cache")
	command.RunE = func(command *cobra.Command, _ []string) error {
		b, err := builder.Open(*options)
		if err != nil {
			return err
		}
		diff, err := b.Refresh(command.Context(), changes)
		if err != nil {
			return err
		}
		if a.warnOfJumps(diff, "--since BUNDLE"); *asJSON {
			return printJSON(a.out, diff)
		}
		return printDiff(a.out, diff)
	}
	return command
}
