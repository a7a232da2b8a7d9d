package preflight

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/text"
)

// Report has every node, by name, and then each endpoint but the site.
type Report []*Node

// Node is what was found on one host. One that gave no answer has only a problem.
type Node struct {
	Host string `json:"host"`
	OS   string `json:"os,omitempty"`
	Arch string `json:"arch,omitempty"`
	// Free is the bytes left for images.
	Free int64 `json:"free,omitempty"`
	// Problems stop a deployment, and Warnings do not.
	Problems []string `json:"problems"`
	Warnings []string `json:"warnings"`

	answered bool
	// foreign is set if the node is in a cluster, and the node role has never run there.
	foreign bool
	// unbundled is set if the cure is another bundle.
	unbundled bool
}

func (n *Node) failf(format string, args ...any) {
	n.Problems = append(n.Problems, text.Printable(fmt.Sprintf(format, args...)))
}

func (n *Node) warnf(format string, args ...any) {
	n.Warnings = append(n.Warnings, text.Printable(fmt.Sprintf(format, args...)))
}

// HasForeignNode reports whether a node is in a cluster that spraycan did not deploy.
func (r Report) HasForeignNode() bool {
	return slices.ContainsFunc(r, func(n *Node) bool { return n.foreign })
}

// Tolerate makes warnings of the problems of all nodes that answer.
func (r Report) Tolerate() {
	for _, n := range r {
		if n.answered {
			n.Warnings = append(n.Problems, n.Warnings...)
			n.Problems = nil
		}
	}
}

// Err lists every problem. It is [fault.Missing] if a node is not of a kind that the bundle has.
func (r Report) Err() error {
	var problems []error
	for _, n := range r {
		for _, problem := range n.Problems {
			err := fmt.Errorf("%s: %s", n.Host, problem)
			if n.unbundled {
				err = fault.Missing.Wrap(err)
			}
			problems = append(problems, err)
		}
	}
	if len(problems) == 0 {
		return nil
	}
	return fmt.Errorf("preflight failed:\n%w", errors.Join(problems...))
}

// Print writes a table of the nodes, and their warnings.
func (r Report) Print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NODE\tOS\tARCH\tFREE\tRESULT")
	for _, n := range r {
		free := "-"
		result := "ok"
		if n.OS != "" {
			free = text.Size(n.Free)
		}
		if len(n.Problems) > 0 {
			result = "FAILED"
		}
		system := text.Printable(cmp.Or(n.OS, "-"))
		arch := text.Printable(cmp.Or(n.Arch, "-"))
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", n.Host, system, arch, free, result)
	}
	for _, n := range r {
		for _, warning := range n.Warnings {
			fmt.Fprintf(table, "warning: %s: %s\n", n.Host, warning)
		}
	}
	return table.Flush()
}
