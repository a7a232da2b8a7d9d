package plan

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/dustin/go-humanize/english"

	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/ui"
)

// WriteTable prints the plan for people: the artifacts by kind, what is left out, and the gaps.
func (p *Plan) WriteTable(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	counts := ui.Counts{}
	for _, need := range p.Artifacts {
		if counts[need.Kind] == 0 {
			fmt.Fprintln(table, need.Kind)
		}
		counts[need.Kind]++
		fmt.Fprintf(table, "  %s\t%s\t%s\n", need.Ref, ui.Platforms(need.Platforms), need.Why)
	}
	if len(p.LeftOut) > 0 {
		fmt.Fprintln(table, "left out")
	}
	for _, omission := range p.LeftOut {
		fmt.Fprintf(table, "  %s\t%s\t%s\n", omission.Ref, ui.Platforms(omission.Platforms), omission.Reason)
	}
	if len(p.Waived) > 0 {
		fmt.Fprintln(table, "waived")
	}
	for _, waived := range p.Waived {
		fmt.Fprintf(table, "  %s: %s\n", text.Printable(waived.ID), text.Printable(waived.What))
	}
	fmt.Fprintf(table, "\n%s\n", counts)
	if len(p.Gaps) > 0 {
		theseGaps := english.PluralWord(len(p.Gaps), "this gap", "these gaps")
		fmt.Fprintf(table, "\n%s\n\nlock and build stop at %s\n", p.Gaps.Error(), theseGaps)
	}
	return table.Flush()
}
