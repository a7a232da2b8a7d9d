package site

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/text"
)

// Print writes the status for people.
func (status *Status) Print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	state := "not running"
	if status.Serving {
		state = "running"
	}
	fmt.Fprintf(table, "site\t%s (%s free)\n", status.Dir, text.Size(status.FreeSpace))
	fmt.Fprintf(table, "server\t%s\n", state)
	fmt.Fprintf(table, "url\t%s\n", strings.Join(status.URLs, ", "))
	if !status.Healthy {
		fmt.Fprint(table, "health\tnot healthy; see the error\n")
	}
	if status.CA != "" {
		fmt.Fprintf(table, "ca\t%s%s\n", status.CA, status.describeCADates())
	}
	if !status.CertificateExpires.IsZero() {
		fmt.Fprintf(table, "certificate\tvalid until %s\n", status.CertificateExpires.Format(time.DateOnly))
	}
	for _, cluster := range status.Clusters {
		fmt.Fprintf(table, "cluster\t%s, with certificates valid until %s\n",
			text.Printable(cluster.Environment), cluster.Expires.Format(time.DateOnly))
	}
	fmt.Fprint(table, "\nBUNDLE\tKUBESPRAY\tARTIFACTS\tSIZE\tINSTALLED\n")
	for _, b := range status.Bundles {
		fmt.Fprintf(table, "%s\t%s\t%d\t%s\t%s\n", layout.BundleID(b.Name, b.Sequence), cmp.Or(b.Kubespray, "-"),
			b.Artifacts, text.Size(b.Size), b.Installed.Format(time.RFC3339))
	}
	if len(status.Misses) == 0 {
		fmt.Fprint(table, "\nno misses\n")
	} else {
		fmt.Fprint(table, "\n# Misses. Any client can cause one, so read them before you add them to the spec.\n")
		fmt.Fprint(table, status.SpecLines)
	}
	return table.Flush()
}

func (status *Status) describeCADates() (dates string) {
	if !status.CAExpires.IsZero() {
		dates = ", valid until " + status.CAExpires.Format(time.DateOnly)
	}
	if !status.EarlierCAExpires.IsZero() {
		dates += fmt.Sprintf(" (%s on nodes with no run since it was extended)",
			status.EarlierCAExpires.Format(time.DateOnly))
	}
	return dates
}
