package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/spraycan/spraycan/internal/connected/build"
	"github.com/spraycan/spraycan/internal/connected/project"
	"github.com/spraycan/spraycan/internal/connected/refresh"
	"github.com/spraycan/spraycan/internal/text"
)

func (a *app) refreshCommand() *cobra.Command {
	var changes refresh.Changes
	var target build.Target
	command := &cobra.Command{
		Use:   "refresh",
		Short: "Move the spec and the lock to new versions, and show what changes",
		Long: `Edits the spec, keeping its comments, locks it again and prints the difference. Only what the
edit calls for moves. Without an edit, it takes in what has changed upstream: moved tags, files
without a checksum, and updates of packages, wheels, charts and Galaxy content.
If anything fails, the spec and the lock stay as they were.

A cluster moves by one minor version of kubespray and of Kubernetes at a time. With --steps there
is a bundle for each such upgrade, each a delta on the one before.`,
		Example: `  spraycan refresh --dry-run
  spraycan refresh --kubespray v2.31.0 --set kube_version=1.35.4
  spraycan refresh --kubespray v2.31.0 --steps --key spraycan.key -o trip`,
	}
	options, asJSON, flags := a.builderFlags(command), jsonFlag(command), command.Flags()
	flags.StringVar(&changes.Kubespray, "kubespray", "", "the `release` to move to: a tag or commit, or a directory, tarball or URL")
	flags.StringArrayVar(&changes.Vars, "set", nil, "set one of the spec's vars, as `VAR=VALUE`; may be repeated")
	flags.BoolVar(&changes.Updates, "updates", false, "with --kubespray or --set, also take in what has changed upstream")
	flags.BoolVar(&changes.DryRun, "dry-run", false, "write nothing but the cache")
	steps, forSteps := flags.Bool("steps", false, "build a bundle for each upgrade on the way"), stepFlags(&target)
	flags.AddFlagSet(forSteps)
	command.Args = func(command *cobra.Command, args []string) (err error) {
		forSteps.VisitAll(func(flag *pflag.Flag) {
			if flag.Changed && !*steps {
				err = fmt.Errorf("--%s goes with --steps; for one bundle, follow refresh with `spraycan build`", flag.Name)
			}
		})
		if *steps && !changes.DryRun && (target.Key == "" || target.Output == "") {
			err = errors.New("--steps needs --key and -o, or --dry-run")
		}
		return cmp.Or(cobra.NoArgs(command, args), err)
	}
	command.RunE = func(command *cobra.Command, _ []string) error {
		proj, err := project.Open(*options)
		if err != nil {
			return err
		}
		if changes.DryRun {
			defer a.log.Printf("This was a dry run: the spec and the lock are unchanged.")
		}
		if *steps {
			trip, err := refresh.Steps(command.Context(), proj, changes, target)
			if err != nil {
				return err
			}
			if *asJSON {
				return printJSON(a.out, trip)
			}
			return printTrip(a.out, trip)
		}
		diff, err := refresh.Run(command.Context(), proj, changes)
		if err != nil {
			return err
		}
		if changes.DryRun {
			return a.showDiff(diff, *asJSON, "add --steps")
		}
		return a.showDiff(diff, *asJSON, fmt.Sprintf(stepsSince, "the bundle or lock of "+diff.From))
	}
	return command
}

func stepFlags(target *build.Target) *pflag.FlagSet {
	flags := pflag.NewFlagSet("steps", pflag.ContinueOnError)
	flags.StringVar(&target.Key, "key", "", "with --steps, the signing key's `file`")
	flags.StringVarP(&target.Output, "output", "o", "", "with --steps, the `directory` for the bundles")
	flags.StringVar(&target.Since, "since", "", "with --steps, the lock or bundle `file` that the cluster runs (default the present lock)")
	flags.StringVar(&target.Installer, "installer", "", "with --steps, the spraycan `binary` for the site, if that is another platform")
	flags.BoolVar(&target.NoPatch, "no-patch", false, "with --steps, carry changed files whole")
	flags.Func("split", "with --steps, write each bundle in parts no larger than this `size`, such as 4GiB", func(value string) (err error) {
		target.Split, err = build.ParsePartSize(value)
		return err
	})
	return flags
}

func printTrip(out io.Writer, trip *refresh.Trip) error {
	if err := printDiff(out, trip.Diff); err != nil || len(trip.Steps) == 0 {
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nSTEP\tBUNDLE\tKUBESPRAY\tKUBERNETES\tSIZE")
	var installs, upgrades string
	for i, step := range trip.Steps {
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\n", i+1, step.Bundle, text.Printable(step.Kubespray), step.Kubernetes, text.Size(cmp.Or(step.Size, step.Carry)))
		if len(step.Files) > 0 {
			installs += fmt.Sprintf("  spraycan install %s\n", filepath.Base(step.Files[0]))
		}
		if step.Kubespray != "" {
			upgrades += fmt.Sprintf("  spraycan upgrade ENV --bundle %s\n", step.Bundle)
		}
	}
	if installs != "" {
		fmt.Fprintf(table, "\nCarry %s across. On the site, which has %s, run in this order:\n%s%s",
			filepath.Dir(trip.Steps[0].Files[0]), trip.From, installs, upgrades)
	}
	return table.Flush()
}
