package publish

import (
	"fmt"
	"io"
	"strings"

	"github.com/spraycan/spraycan/internal/text"
)

// Report is what a run did, or for a dry run what it would do.
type Report struct {
	DryRun  bool      `json:"dryRun"`
	Bundles []string  `json:"bundles"`
	Targets []Outcome `json:"targets"`
}

// Outcome is one target's part of a report. It counts files, blobs, manifests and tags alike.
type Outcome struct {
	Kind     string `json:"kind"` // "registry", "directory" or "bucket"
	Location string `json:"location"`
	Uploaded int    `json:"uploaded"`
	Bytes    int64  `json:"bytes"`
	// Linked are the hard links, mounts, server-side copies and tags, for which no content is sent.
	Linked   int      `json:"linked"`
	Present  int      `json:"present"`
	Changes  []Change `json:"changes"`
	Failures []string `json:"failures"`
}

// Change is one thing written.
type Change struct {
	Action string `json:"action"`
	Name   string `json:"name"`
	Size   int64  `json:"size"`
	// Replaced is set if the target had something else under this name.
	Replaced bool `json:"replaced"`
}

const (
	actionUpload = "upload"
	actionLink   = "link"
	actionTag    = "tag"
)

// Print writes a line for each target, and for a dry run one for each change before it.
func (r *Report) Print(out io.Writer) {
	format := "%s to %s: %d uploaded (%s), %d linked, %d already there"
	if r.DryRun {
		format = "%s to %s: %d to upload (%s), %d to link, %d already there"
	}
	bundles := strings.Join(r.Bundles, ", ")
	for _, t := range r.Targets {
		replaced := 0
		for _, change := range t.Changes {
			if change.Replaced {
				replaced++
			}
			if r.DryRun {
				fmt.Fprintln(out, change.describe())
			}
		}
		fmt.Fprintf(out, format, bundles, t.Location, t.Uploaded, text.Size(t.Bytes), t.Linked, t.Present)
		if replaced > 0 {
			fmt.Fprintf(out, "; %d differed", replaced)
		}
		if len(t.Failures) > 0 {
			fmt.Fprint(out, "; NOT COMPLETE")
		}
		fmt.Fprintln(out)
	}
}

func (c Change) describe() string {
	line := fmt.Sprintf("%-6s  %9s  %s", c.Action, text.Size(c.Size), text.Printable(c.Name))
	if c.Replaced {
		line += ", in place of other content"
	}
	return line
}
