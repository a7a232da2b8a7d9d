package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/connected/build"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
)

func (a *app) diffCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Show what changes between two locks or bundles, and how much has to cross",
		Long: `Lists the settings that differ, and the artifacts that are added (+), changed (~) and removed (-),
each with the bytes that OLD lacks of it. Either side is a lock or a bundle, or - for standard input.
It reads only a bundle's table of contents, and checks no signature: verify does that.`,
		Example: `  spraycan diff prod-1.tar spraycan.lock
  git show HEAD:spraycan.lock | spraycan diff - spraycan.lock
  spraycan diff prod-1.tar prod-2.tar --json | jq .carry`,
		Args: cobra.ExactArgs(2),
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
		return a.showDiff(manifests.Compare(old, next), *asJSON, fmt.Sprintf(stepsSince, args[0]))
	}
	return command
}

func (a *app) readLock(ctx context.Context, path string) (lock *manifests.Lock, err error) {
	err = a.readBundle(ctx, path, func(r io.Reader) error {
		lock, err = build.ReadLock(r)
		return err
	})
	return lock, err
}

const stepsSince = "run `spraycan refresh --steps --key KEY -o DIR --since OLD`, where OLD is %s"

// showDiff names any jumps last, where a long table does not hide them.
func (a *app) showDiff(diff *manifests.Diff, asJSON bool, advice string) error {
	defer func() {
		for _, jump := range diff.Jumps {
			a.log.Warnf("%s", text.Printable(jump.String()))
		}
		if len(diff.Jumps) > 0 {
			a.log.Printf("For a bundle for each step, %s.", advice)
		}
	}()
	if asJSON {
		return printJSON(a.out, diff)
	}
	return printDiff(a.out, diff)
}

func printDiff(out io.Writer, diff *manifests.Diff) error {
	if diff.From == diff.To && diff.Empty() {
		_, err := fmt.Fprintf(out, "%s is unchanged; there is nothing to carry\n", diff.To)
		return err
	}
	if diff.Empty() {
		_, err := fmt.Fprintf(out, "%s has the same artifacts and settings as %s; there is nothing to carry\n", diff.To, diff.From)
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "%s → %s\n", cmp.Or(diff.From, "nothing"), diff.To)
	for i, setting := range diff.Settings {
		if i == 0 {
			fmt.Fprintln(table, "\nsettings")
		}
		fmt.Fprintf(table, "  %s %s\t%s\n", mark(setting.Old != "", setting.New != ""), text.Printable(setting.Name), fromTo(setting.Old, setting.New))
	}
	changes := slices.Concat(diff.Changed, diff.Added, diff.Removed)
	slices.SortStableFunc(changes, func(a, b manifests.Change) int { return cmp.Compare(a.Kind, b.Kind) })
	for i, change := range changes {
		if i == 0 || change.Kind != changes[i-1].Kind {
			fmt.Fprintf(table, "\n%s\n", text.Printable(string(change.Kind)))
		}
		printChange(table, change)
	}
	fmt.Fprintf(table, "\n%d added, %d changed, %d removed, %d unchanged\n%s to carry, of %s in all, before compression and patches\n",
		len(diff.Added), len(diff.Changed), len(diff.Removed), diff.Unchanged, text.Size(diff.Carry), text.Size(diff.Total))
	return table.Flush()
}

func printChange(table io.Writer, change manifests.Change) {
	old, next := cmp.Or(change.Old, &manifests.Pin{}), cmp.Or(change.New, &manifests.Pin{})
	versions := fromTo(old.Version, next.Version)
	if change.Old != nil && change.New != nil && old.Version == next.Version && old.Digest != next.Digest {
		versions = strings.TrimSpace(fmt.Sprintf("%s (%.19s → %.19s)", versions, old.Digest, next.Digest))
	}
	platforms := fromTo(shortPlatforms(manifests.Need{Platforms: old.Platforms}), shortPlatforms(manifests.Need{Platforms: next.Platforms}))
	size := "-"
	if change.New != nil {
		size = text.Size(change.Carry)
	}
	name := text.Printable(strings.TrimPrefix(change.Name, "https://"))
	fmt.Fprintf(table, "  %s %s\t%s\t%s\t%s\n", mark(change.Old != nil, change.New != nil), name, versions, platforms, size)
}

func mark(before, after bool) string {
	switch {
	case !before:
		return "+"
	case !after:
		return "-"
	}
	return "~"
}

func fromTo(old, next string) string {
	if old == "" || next == "" || old == next {
		return text.Printable(cmp.Or(next, old))
	}
	return text.Printable(old) + " → " + text.Printable(next)
}
