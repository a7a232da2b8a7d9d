package environment

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spraycan/spraycan/internal/text"
)

// All that is printed of an environment is escaped, as another operator may have written it.

// Details is an environment with its paths, as `env show --json` prints it.
type Details struct {
	*Environment
	Dir         string   `json:"dir"`
	Inventories []string `json:"inventories"`
	Kubeconfig  string   `json:"kubeconfig"`
}

// Details returns the environment with its paths.
func (e *Environment) Details() Details { return Details{e, e.Path(), e.Inventories(), e.Kubeconfig()} }

// PrintList writes a table with one line for each environment.
func PrintList(out io.Writer, all []*Environment) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tBUNDLE\tLAST RUN")
	for _, e := range all {
		last := "-"
		if run := e.LastRun(); run != nil {
			last = fmt.Sprintf("%s %s, %s", run.Action, run.Result(), run.Started.Format(time.RFC3339))
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", e.Name, e.describePins(), text.Printable(last))
	}
	return table.Flush()
}

// Print writes the environment and its runs.
func (e *Environment) Print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "name\t%s\n", e.Name)
	fmt.Fprintf(table, "directory\t%s\n", e.Path())
	fmt.Fprintf(table, "bundle\t%s\n", e.describePins())
	fmt.Fprintf(table, "inventory\t%s\n", text.Printable(strings.Join(e.Inventories(), ", ")))
	fmt.Fprintf(table, "kubeconfig\t%s\n", e.Kubeconfig())
	if e.Terraform != "" {
		fmt.Fprintf(table, "terraform\t%s\n", text.Printable(e.Terraform))
	}
	e.Endpoints.Print(table)
	e.printAddons(table)
	e.Ansible.print(table)
	if len(e.Runs) > 0 {
		fmt.Fprint(table, "\nRUN\tBUNDLE\tUSER\tRESULT\tLOG\n")
	}
	for _, run := range e.Runs {
		action := strings.TrimSpace(run.Action + " " + run.Subject)
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\tlogs/%s\n", text.Printable(action), text.Printable(run.Bundle),
			text.Printable(run.User), run.Result(), text.Printable(run.Log))
	}
	return table.Flush()
}

func (e *Environment) describePins() string { return text.Printable(strings.Join(e.Pins(), " -> ")) }
