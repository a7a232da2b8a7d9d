package report

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/ui"
)

// table aligns rows for a terminal.
type table struct{ *tabwriter.Writer }

// row escapes control characters, as the cells may come from a bundle that was not verified.
func (t table) row(cells ...string) {
	for i := range cells {
		cells[i] = text.Printable(cells[i])
	}
	fmt.Fprintln(t, strings.Join(cells, "\t"))
}

// WriteText lists what the bundle holds, and what its spec left out.
func (t *Transfer) WriteText(w io.Writer) error {
	out := table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)}
	t.writeSummary(out)
	t.writeExceptions(out)
	out.row()
	t.writeArtifacts(out)
	return out.Flush()
}

// storedSize is what the bundle's entries take in its file.
func (t *Transfer) storedSize() (size int64) {
	for _, entry := range t.Entries {
		size += entry.Size
	}
	return size
}

func (t *Transfer) writeSummary(out table) {
	out.row("bundle", fmt.Sprintf("%s, %s, made by spraycan %s", t.Describe(), text.Size(t.storedSize()), t.Spraycan))
	if t.Signer != "" {
		out.row("signed by", t.Signer)
	} else if t.SignedBy != "" {
		out.row("claims key", t.SignedBy+", which only --pub checks")
	}
	out.row("holds", ui.CountKinds(t.Lock).String())
	if t.Lock.Kubespray != "" {
		out.row("kubespray", t.Lock.Kubespray)
	}
	out.row("site", "linux/"+t.Lock.Site.Arch)
	for _, node := range t.Lock.Nodes {
		out.row("node", strings.TrimPrefix(node.Platform(), "/"))
	}
	for line := range strings.Lines(string(t.Lock.Vars)) {
		out.row("vars", strings.TrimSuffix(line, "\n"))
	}
}

func (t *Transfer) writeExceptions(out table) {
	for _, exclusion := range t.Lock.Exclude {
		out.row("excluded", strings.TrimSpace(exclusion.Ref+" "+exclusion.Arch)+": "+exclusion.Reason)
	}
	for _, host := range t.Lock.External {
		out.row("external", host)
	}
	for _, mirror := range t.Lock.Replaces {
		out.row("replaces", mirror)
	}
	for _, acceptance := range t.Lock.Accept {
		out.row("accepted", acceptance.Ref+" as "+acceptance.Checksum+": "+acceptance.Reason)
	}
	for _, waiver := range t.Lock.Waive {
		out.row("waived", waiver.Gap+": "+waiver.Reason)
	}
	for _, name := range t.Patches() {
		out.row("patch", name+": can be checked only as stored, until it is installed")
	}
}

func (t *Transfer) writeArtifacts(out table) {
	// Only a delta has the third column.
	row := func(kind, size, inDelta, platforms, ref string) {
		if t.Base == nil {
			out.row(kind, size, platforms, ref)
		} else {
			out.row(kind, size, inDelta, platforms, ref)
		}
	}
	row("KIND", "SIZE", "IN THE DELTA", "PLATFORMS", "REF")
	carried := t.Carried()
	for _, artifact := range t.Lock.Artifacts {
		var size, stored int64
		for _, blob := range artifact.Blobs() {
			size += blob.Size
			stored += carried[blob].Size
		}
		row(string(artifact.Kind), text.Size(size), text.Size(stored), ui.Platforms(artifact.Platforms), artifact.Ref)
	}
}
