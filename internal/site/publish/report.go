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
	for _, t := range r.Targets {
		format, replaced := "%s to %s: %d uploaded (%s), %d linked, %d already there", 0
		for _, change := range t.Changes {
			note := ""
			if change.Replaced {
				note, replaced = ", in place of other content", replaced+1
			}
			if r.DryRun {
				fmt.Fprintf(out, "%-6s  %9s  %s%s\n", change.Action, text.Size(change.Size), text.Printable(change.Name), note)
			}
		}
		if r.DryRun {
			format = "%s to %s: %d to upload (%s), %d to link, %d already there"
		}
		fmt.Fprintf(out, format, strings.Join(r.Bundles, ", "), t.Location, t.Uploaded, text.Size(t.Bytes), t.Linked, t.Present)
		if replaced > 0 {
			fmt.Fprintf(out, "; %d differed", replaced)
		}
		if len(t.Failures) > 0 {
			fmt.Fprint(out, "; NOT COMPLETE")
		}
		fmt.Fprintln(out)
	}
}
