package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/inspect/diff"
	"github.com/spraycan/spraycan/manifests"
)

func (a *app) diffCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Show what changes between two locks or bundles, and how much has to cross",
		Long: `Lists the settings that differ, and the artifacts that are added (+), changed (~) and removed (-),
each with the bytes that OLD lacks of it. Either side is a lock or a bundle, or - for standard input.
The sizes are upper bounds, before compression and patches.
It reads only a bundle's table of contents, and checks no signature: verify does that.`,
		Example: `  spraycan diff prod-1.tar spraycan.lock
  git show HEAD:spraycan.lock | spraycan diff - spraycan.lock
  spraycan diff prod-1.tar prod-2.tar --json | jq .carry`,
		Args: cobra.ExactArgs(2),

		Annotations: traits(safeToKill),
	}
	asJSON := jsonFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		old, err := a.readLock(command.Context(), args[0])
		if err != nil {
			return err
		}
		next, err := a.readLock(command.Context(), args[1])
		if err != nil {
			return err
		}
		return a.showDiff(manifests.Compare(old, next), *asJSON, diff.StepsAdvice(args[0]))
	}
	return command
}

func (a *app) readLock(ctx context.Context, path string) (lock *manifests.Lock, err error) {
	err = a.readBundle(ctx, path, func(r io.Reader) error {
		lock, err = bundle.ReadLock(r)
		return err
	})
	return lock, err
}

func (a *app) showDiff(changes *manifests.Diff, asJSON bool, advice string) error {
	defer diff.WarnOfJumps(a.log, changes, advice)
	if asJSON {
		return printJSON(a.out, changes)
	}
	return diff.WriteTable(a.out, changes)
}
