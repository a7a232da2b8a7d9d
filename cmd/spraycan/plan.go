package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/connected/plan"
	"github.com/spraycan/spraycan/internal/connected/project"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
)

func (a *app) planCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "plan",
		Short: "List what the bundle needs, and why",
		Long: `Evaluates kubespray's own variables for your inventories, as Ansible would, and lists each
artifact with what asks for it. It fetches only kubespray, and the charts and manifests
that it looks inside for images.

It ends with the gaps: what may make a deployment incomplete or wrong. lock and build stop at a gap
until it is cured, or waived in the spec.`,
		Example: `  spraycan plan
  spraycan plan --json --offline | jq -r '.artifacts[] | select(.kind == "image").ref'`,
		Args: cobra.NoArgs,
	}
	options, asJSON := a.builderFlags(command), jsonFlag(command)
	command.Flags().BoolVar(&options.Offline, "offline", false, "fetch nothing, and list as gaps what could not be looked inside")
	command.RunE = func(command *cobra.Command, _ []string) error {
		proj, err := project.Open(*options)
		if err != nil {
			return err
		}
		planned, err := plan.New(command.Context(), proj)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(a.out, planned)
		}
		return printPlan(a.out, planned)
	}
	return command
}

func printPlan(out io.Writer, planned *plan.Plan) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	var kind manifests.Kind
	for _, need := range planned.Artifacts {
		if need.Kind != kind {
			kind = need.Kind
			fmt.Fprintf(table, "%s\n", kind)
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\n", need.Ref, shortPlatforms(need), need.Why)
	}
	for i, omission := range planned.LeftOut {
		if i == 0 {
			fmt.Fprintln(table, "left out")
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\n", omission.Ref, shortPlatforms(omission.Need), omission.Reason)
	}
	for i, waived := range planned.Waived {
		if i == 0 {
			fmt.Fprintln(table, "waived")
		}
		fmt.Fprintf(table, "  %s: %s\n", text.Printable(waived.ID), text.Printable(waived.What))
	}
	fmt.Fprintf(table, "\n%s\n", countKinds(planned.Artifacts))
	if len(planned.Gaps) > 0 {
		fmt.Fprintf(table, "\n%s\n\nlock and build stop at %s\n", planned.Gaps.Error(), english.PluralWord(len(planned.Gaps), "this gap", "these gaps"))
	}
	return table.Flush()
}

func shortPlatforms(need manifests.Need) string {
	return strings.ReplaceAll(strings.Join(need.Platforms, ","), "linux/", "")
}

func needsOf(lock *manifests.Lock) (needs []manifests.Need) {
	for _, artifact := range lock.Artifacts {
		needs = append(needs, artifact.Need)
	}
	return needs
}

// countKinds sums up sorted needs: "9 files, 14 images, kubespray".
func countKinds(needs []manifests.Need) string {
	nouns := map[manifests.Kind]string{manifests.KindPackage: "OS package", manifests.KindPython: "Python package", manifests.KindGalaxy: "Galaxy item"}
	var parts []string
	for first, i := 0, 1; i <= len(needs); i++ {
		kind := needs[first].Kind
		if i < len(needs) && needs[i].Kind == kind {
			continue
		}
		if kind == manifests.KindSource {
			parts = append(parts, "kubespray")
		} else {
			parts = append(parts, english.Plural(i-first, cmp.Or(nouns[kind], string(kind)), ""))
		}
		first = i
	}
	return cmp.Or(strings.Join(parts, ", "), "nothing")
}
