// Package diff shows people what changes between two locks. [manifests.Compare] works that out.
package diff

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/manifests"
)

// WriteTable prints the settings and artifacts that differ, and how much has to be carried.
func WriteTable(out io.Writer, diff *manifests.Diff) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	switch {
	case diff.Empty() && diff.From == diff.To:
		fmt.Fprintf(table, "%s is unchanged; there is nothing to carry\n", diff.To)
	case diff.Empty():
		fmt.Fprintf(table, "%s has the same artifacts and settings as %s; there is nothing to carry\n",
			diff.To, diff.From)
	default:
		fmt.Fprintf(table, "%s → %s\n", cmp.Or(diff.From, "nothing"), diff.To)
		writeSettings(table, diff.Settings)
		writeChanges(table, slices.Concat(diff.Changed, diff.Added, diff.Removed))
		fmt.Fprintf(table, "\n%d added, %d changed, %d removed, %d unchanged\n",
			len(diff.Added), len(diff.Changed), len(diff.Removed), diff.Unchanged)
		fmt.Fprintf(table, "%s to carry, of %s in all; that is an upper bound, before compression and patches\n",
			text.Size(diff.Carry), text.Size(diff.Total))
	}
	return table.Flush()
}

// WarnOfJumps names each upgrade that skips a minor version, and then the advice on how to get
// a bundle for each step. Call it last, where a long table does not hide it.
func WarnOfJumps(log *ui.Log, diff *manifests.Diff, advice string) {
	for _, jump := range diff.Jumps {
		log.Warnf("%s", text.Printable(jump.String()))
	}
	if len(diff.Jumps) > 0 {
		log.Printf("For a bundle for each step, %s.", advice)
	}
}

// StepsAdvice is the advice for [WarnOfJumps] when the steps have to start at old.
func StepsAdvice(old string) string {
	return "run `spraycan refresh --steps --key KEY -o DIR --since OLD`, where OLD is " + old
}

func writeSettings(table io.Writer, settings []manifests.Setting) {
	if len(settings) > 0 {
		fmt.Fprintln(table, "\nsettings")
	}
	for _, setting := range settings {
		sign := mark(setting.Old != "", setting.New != "")
		fmt.Fprintf(table, "  %s %s\t%s\n", sign, text.Printable(setting.Name), fromTo(setting.Old, setting.New))
	}
}

func writeChanges(table io.Writer, changes []manifests.Change) {
	slices.SortStableFunc(changes, func(a, b manifests.Change) int { return cmp.Compare(a.Kind, b.Kind) })
	for i, change := range changes {
		if i == 0 || change.Kind != changes[i-1].Kind {
			fmt.Fprintf(table, "\n%s\n", text.Printable(string(change.Kind)))
		}
		writeChange(table, change)
	}
}

func writeChange(table io.Writer, change manifests.Change) {
	old := cmp.Or(change.Old, &manifests.Pin{})
	next := cmp.Or(change.New, &manifests.Pin{})
	version := fromTo(old.Version, next.Version)
	inBoth := change.Old != nil && change.New != nil
	if inBoth && old.Version == next.Version && old.Digest != next.Digest {
		version = strings.TrimSpace(fmt.Sprintf("%s (%.19s → %.19s)", version, old.Digest, next.Digest))
	}
	if inBoth && old.Digest == next.Digest && !slices.Equal(old.Attachments, next.Attachments) {
		version = strings.TrimSpace(version + " (signatures)")
	}
	if inBoth && old.Signer != next.Signer {
		version = strings.TrimSpace(fmt.Sprintf("%s (signer: %s)", version, signerChange(old.Signer, next.Signer)))
	}
	platforms := fromTo(ui.Platforms(old.Platforms), ui.Platforms(next.Platforms))
	size := "-"
	if change.New != nil {
		size = text.Size(change.Carry)
	}
	sign := mark(change.Old != nil, change.New != nil)
	name := text.Printable(strings.TrimPrefix(change.Name, "https://"))
	fmt.Fprintf(table, "  %s %s\t%s\t%s\t%s\n", sign, name, version, platforms, size)
}

func signerChange(old, next manifests.Signer) string {
	return fromTo(cmp.Or(old.String(), "not checked"), cmp.Or(next.String(), "not checked"))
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
