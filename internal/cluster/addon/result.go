package addon

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spraycan/spraycan/internal/text"
)

// Result is the state of one addon, or what was done to it.
type Result struct {
	Name        string   `json:"name"`
	Version     string   `json:"version,omitempty"`
	State       string   `json:"state"`
	Requires    []string `json:"requires,omitempty"`
	Description string   `json:"description,omitempty"`
	// Steps are those that were taken, or in a dry run would be.
	Steps []string `json:"steps,omitempty"`
	// Kept are objects that the addon no longer has, and that stay because they hold data.
	Kept []string `json:"kept,omitempty"`

	// fromElsewhere marks an addon that stays as another bundle has it.
	fromElsewhere bool
}

// The states of an addon that Apply leaves alone.
const (
	stateNewer     = "newer"
	stateUnmanaged = "applied, not chosen"
)

// Results are in the order of the work.
type Results []Result

// NeedOtherBundles reports whether an addon was left as another bundle has it.
func (rs Results) NeedOtherBundles() bool {
	return slices.ContainsFunc(rs, func(r Result) bool { return r.fromElsewhere })
}

const howToDelete = "Delete them with kubectl, or pass --delete-data to `spraycan addon apply` or `remove`."

// Print writes a table. After it come the steps, if asked for, and what was kept.
func (rs Results) Print(out io.Writer, steps bool) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ADDON\tVERSION\tSTATE\tREQUIRES\tDESCRIPTION")
	for _, r := range rs {
		version := text.Printable(cmp.Or(r.Version, "-"))
		requires := text.Printable(cmp.Or(strings.Join(r.Requires, ","), "-"))
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n",
			text.Printable(r.Name), version, r.State, requires, text.Printable(r.Description))
	}
	for _, r := range rs {
		if steps && len(r.Steps) > 0 {
			fmt.Fprintf(table, "\n%s:\n  %s\n", text.Printable(r.Name), strings.Join(r.Steps, "\n  "))
		}
	}
	for _, r := range rs {
		if len(r.Kept) > 0 {
			fmt.Fprintf(table, "\nKept of addon %s, as they may hold data:\n  %s\n%s\n",
				text.Printable(r.Name), strings.Join(r.Kept, "\n  "), howToDelete)
		}
	}
	return table.Flush()
}
