package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/spraycan/spraycan/internal/connected/build"
	"github.com/spraycan/spraycan/internal/connected/project"
	"github.com/spraycan/spraycan/internal/connected/refresh"
	"github.com/spraycan/spraycan/internal/inspect/diff"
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

		Annotations: traits(safeToKill, readsInventory),
	}
	options := a.projectFlags(command)
	asJSON := jsonFlag(command)
	flags := command.Flags()
	flags.StringVar(&changes.Kubespray, "kubespray", "",
		"the `release` to move to: a tag or commit, or a directory, tarball or URL")
	flags.StringArrayVar(&changes.Vars, "set", nil, "set one of the spec's vars, as `VAR=VALUE`; may be repeated")
	flags.BoolVar(&changes.Updates, "updates", false,
		"with --kubespray or --set, also take in what has changed upstream")
	flags.BoolVar(&changes.DryRun, "dry-run", false, "write nothing but the cache")
	steps := flags.Bool("steps", false, "build a bundle for each upgrade on the way")
	forSteps := stepFlags(&target)
	flags.AddFlagSet(forSteps)
	command.Args = func(command *cobra.Command, args []string) error {
		if err := cobra.NoArgs(command, args); err != nil {
			return err
		}
		if !*steps {
			return refuseStepFlags(forSteps)
		}
		if changes.DryRun {
			return nil
		}
		if target.Key == "" && target.Signer == "" || target.Output == "" {
			return errors.New("--steps needs --key and -o, or --dry-run")
		}
		return target.Check()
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
			route, err := refresh.Steps(command.Context(), proj, changes, target)
			if err != nil {
				return err
			}
			if *asJSON {
				return printJSON(a.out, route)
			}
			return route.WriteTable(a.out)
		}
		changed, err := refresh.Run(command.Context(), proj, changes)
		if err != nil {
			return err
		}
		if changes.DryRun {
			return a.showDiff(changed, *asJSON, "add --steps")
		}
		return a.showDiff(changed, *asJSON, diff.StepsAdvice("the bundle or lock of "+changed.From))
	}
	return command
}

func stepFlags(target *build.Target) *pflag.FlagSet {
	flags := pflag.NewFlagSet("steps", pflag.ContinueOnError)
	flags.StringVar(&target.Key, "key", "", "with --steps, the signing key's `file`")
	signerFlags(flags, &target.Signing, "with --steps, ")
	flags.StringVarP(&target.Output, "output", "o", "", "with --steps, the `directory` for the bundles")
	flags.StringVar(&target.Since, "since", "",
		"with --steps, the lock or bundle `file` that the cluster runs (default the present lock)")
	flags.StringVar(&target.Installer, "installer", "",
		"with --steps, the spraycan `binary` for the site, if that is another platform")
	flags.BoolVar(&target.NoPatch, "no-patch", false, "with --steps, carry changed files and layers whole")
	splitFlag(flags, target, "with --steps, write each bundle in parts no larger than this `size`, such as 4GiB")
	return flags
}

func refuseStepFlags(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			err = fmt.Errorf("--%s goes with --steps; for one bundle, follow refresh with `spraycan build`", flag.Name)
		}
	})
	return err
}
