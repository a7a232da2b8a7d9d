package prune

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/spraycan/spraycan/internal/text"
)

// Plan is what a prune frees, and why the rest stays.
type Plan struct {
	DryRun  bool      `json:"dryRun"`
	Bundles []Verdict `json:"bundles"`
	// Blobs belong to the freed bundles alone. Tools are unpacked trees and virtualenvs. Leftovers
	// are from killed commands, and from bundles that were installed again in another form.
	Blobs     FileSet `json:"blobs"`
	Tools     FileSet `json:"tools"`
	Leftovers FileSet `json:"leftovers"`
	Bytes     int64   `json:"bytes"`
	// Left are the user's files in the kits of the freed bundles. They stay where they are.
	Left []string `json:"left"`

	// The tools are pieces in the site's tools directories, and kits in environments.
	pieces FileSet
	kits   []unusedKit
}

// FileSet is some files and directories to remove, in order.
type FileSet struct {
	Paths []string `json:"paths"`
	Bytes int64    `json:"bytes"`
}

func measure(paths []string) FileSet {
	set := FileSet{Paths: append([]string{}, paths...)}
	for _, path := range paths {
		// What cannot be read is not counted.
		_ = filepath.Walk(path, func(_ string, info fs.FileInfo, _ error) error {
			if info != nil && info.Mode().IsRegular() {
				set.Bytes += info.Size()
			}
			return nil
		})
	}
	return set
}

func (h FileSet) remove(ctx context.Context) error {
	var problems []error
	for _, path := range h.Paths {
		if err := ctx.Err(); err != nil {
			return err
		}
		problems = append(problems, os.RemoveAll(path))
	}
	return errors.Join(problems...)
}

func (p *Plan) ids(kept bool) (ids []string) {
	for _, verdict := range p.Bundles {
		if verdict.Keep == kept {
			ids = append(ids, verdict.Bundle)
		}
	}
	return ids
}

// Print writes the plan for people.
func (p *Plan) Print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, verdict := range p.Bundles {
		if verdict.Keep {
			fmt.Fprintf(table, "keep\t%s\t%s\n", verdict.Bundle, text.Printable(strings.Join(verdict.Why, "; ")))
		} else {
			fmt.Fprintf(table, "free\t%s\tnothing needs it\n", verdict.Bundle)
		}
	}
	for _, path := range p.Left {
		fmt.Fprintf(table, "keep\t%s, which is not known to be spraycan's\n", text.Printable(path))
	}
	verb := "freed"
	if p.DryRun {
		verb = "would free"
	}
	fmt.Fprintf(table, "%s %s: %s of blobs, %s of trees and virtualenvs, %s of leftovers\n",
		verb, text.Size(p.Bytes), text.Size(p.Blobs.Bytes), text.Size(p.Tools.Bytes), text.Size(p.Leftovers.Bytes))
	return table.Flush()
}
