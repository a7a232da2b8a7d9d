package refresh

import (
	"fmt"
	"io"
	"path/filepath"
	"text/tabwriter"

	"github.com/spraycan/spraycan/internal/inspect/diff"
	"github.com/spraycan/spraycan/internal/text"
)

// WriteTable prints the difference, the steps, and the commands that take a cluster through them.
func (r *Route) WriteTable(out io.Writer) error {
	if err := diff.WriteTable(out, r.Diff); err != nil || len(r.Steps) == 0 {
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nSTEP\tBUNDLE\tKUBESPRAY\tKUBERNETES\tSIZE")
	for i, step := range r.Steps {
		size := text.Size(step.Size)
		if len(step.Files) == 0 {
			size = "at most " + text.Size(step.Carry)
		}
		fmt.Fprintf(table, "%d\t%s\t%s\t%s\t%s\n",
			i+1, step.Bundle, text.Printable(step.Kubespray), step.Kubernetes, size)
	}
	if isBuilt := len(r.Steps[0].Files) > 0; isBuilt {
		r.writeCommands(table)
	}
	return table.Flush()
}

func (r *Route) writeCommands(out io.Writer) {
	dir := filepath.Dir(r.Steps[0].Files[0])
	fmt.Fprintf(out, "\nCarry %s across. On the site, which has %s, run in this order:\n", dir, r.From)
	for _, step := range r.Steps {
		fmt.Fprintf(out, "  spraycan install %s\n", filepath.Base(step.Files[0]))
	}
	for _, step := range r.Steps {
		if step.Kubespray != "" {
			fmt.Fprintf(out, "  spraycan upgrade ENV --bundle %s\n", step.Bundle)
		}
	}
}
