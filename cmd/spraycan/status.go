package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/cluster/deploy"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/text"
)

func (a *app) statusCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "status",
		Short: "Show the site's bundles, and what nodes requested and the site lacks",
		Long: `Shows the site's bundles, whether its server answers, and what nodes requested and the site lacks.
With --json it also lists the content that the site holds, so that "build --since" can make a delta
with exactly what is lacking.

It exits 3 if content is damaged, 4 if content is only missing, and 1 if a certificate has expired.
With --json it exits 0 and sets "healthy" to false, as a repair begins with that output.

--verify reads all content, and the playbooks and programs that environments run. Run as the site's
owner, it also stops the server from serving what is damaged, until an install has repaired it.`,
		Example: `  spraycan status
  spraycan status --json --verify > site.json
  spraycan status --since 2h --misses > misses.yaml`,
		Args: cobra.NoArgs,
	}
	asJSON := jsonFlag(command)
	onlyMisses := command.Flags().Bool("misses", false, "print only the misses, as spec lines")
	age := command.Flags().Duration("since", 0, "leave out misses older than this, such as 2h")
	verify := command.Flags().Bool("verify", false, "read all content, to find damage that left no trace in a file's size or date")
	command.MarkFlagsMutuallyExclusive("json", "misses")
	return onSite(command, func(ctx context.Context, s *site.Site, _ []string) error {
		var since time.Time
		if *age > 0 {
			since = time.Now().Add(-*age)
		}
		status, err := s.Inspect(ctx, site.InspectOptions{
			Since: since, Verify: *verify, VerifyMore: deploy.VerifyWorkspaces, Holdings: *asJSON,
		})
		if err != nil {
			return err
		}
		for _, warning := range status.Warnings {
			a.log.Warnf("%s", warning)
		}
		switch {
		case *asJSON:
			return printJSON(a.out, status)
		case *onlyMisses:
			_, err := io.WriteString(a.out, site.SpecLines(status.Misses))
			return errors.Join(status.Failure, err)
		}
		return errors.Join(status.Failure, printStatus(a.out, status))
	})
}

func printStatus(out io.Writer, status site.Status) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	state := "not running"
	if status.Serving {
		state = "running"
	}
	fmt.Fprintf(table, "site\t%s (%s free)\nserver\t%s\nurl\t%s\n", status.Dir, text.Size(status.FreeSpace), state, strings.Join(status.URLs, ", "))
	if !status.Healthy {
		fmt.Fprint(table, "health\tnot healthy; see the error\n")
	}
	if status.CA != "" {
		fmt.Fprintf(table, "ca\t%s%s\n", status.CA, describeCADates(status))
	}
	if !status.CertificateExpires.IsZero() {
		fmt.Fprintf(table, "certificate\tvalid until %s\n", status.CertificateExpires.Format(time.DateOnly))
	}
	fmt.Fprint(table, "\nBUNDLE\tKUBESPRAY\tARTIFACTS\tSIZE\tINSTALLED\n")
	for _, b := range status.Bundles {
		fmt.Fprintf(table, "%s/%d\t%s\t%d\t%s\t%s\n", b.Name, b.Sequence, cmp.Or(b.Kubespray, "-"), b.Artifacts, text.Size(b.Size), b.Installed.Format(time.RFC3339))
	}
	if len(status.Misses) == 0 {
		fmt.Fprint(table, "\nno misses\n")
	} else {
		fmt.Fprint(table, "\n# Misses. Any client can cause one, so read them before you add them to the spec.\n", site.SpecLines(status.Misses))
	}
	return table.Flush()
}

func describeCADates(status site.Status) (dates string) {
	if !status.CAExpires.IsZero() {
		dates = ", valid until " + status.CAExpires.Format(time.DateOnly)
	}
	if !status.EarlierCAExpires.IsZero() {
		dates += fmt.Sprintf(" (%s on nodes with no run since it was extended)",
			status.EarlierCAExpires.Format(time.DateOnly))
	}
	return dates
}
