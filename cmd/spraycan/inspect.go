package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/inspect/report"
	"github.com/spraycan/spraycan/internal/inspect/sbom"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/manifests"
)

func (a *app) verifyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "verify BUNDLE --pub KEY",
		Short: "Check a bundle's signature and every byte of it",
		Long: `Checks a bundle, from a file or from - for standard input, and writes nothing.
A delta is checked by itself, without its base.`,
		Example: "  spraycan verify prod.tar --pub spraycan.pub",
		Args:    cobra.ExactArgs(1),
	}
	pub := command.Flags().String("pub", "", "the `file` of the signer's public key")
	_ = command.MarkFlagRequired("pub")
	command.RunE = func(command *cobra.Command, args []string) error {
		key, err := bundle.LoadPublicKey(*pub)
		if err != nil {
			return err
		}
		t, err := a.readTransfer(command.Context(), args[0], &key, false)
		if err != nil {
			return err
		}
		_, err = fmt.Fprintf(a.out, "%s is whole, and signed by %s\n", text.Printable(t.Describe()), t.Signer)
		for i, name := range t.Patches() {
			if i == 0 {
				fmt.Fprintln(a.out, "These are patches, and were checked only as stored; install checks what they make of the base:")
			}
			fmt.Fprintf(a.out, "  %s\n", text.Printable(name))
		}
		return err
	}
	return command
}

// readTransfer verifies a bundle if there is a key, and takes its files' checksums if asked to.
func (a *app) readTransfer(ctx context.Context, path string, key *bundle.PublicKey, measure bool) (t *report.Transfer, err error) {
	err = a.readBundle(ctx, path, func(r io.Reader) (err error) {
		if key != nil || measure {
			progress := a.log.Start(path, 0)
			defer func() { progress.End(err) }()
			r = io.TeeReader(r, progress)
		}
		if measure {
			t, err = report.Measure(r, key, path)
		} else {
			t, err = report.Read(r, key)
		}
		return err
	})
	return t, err
}

func (a *app) inspectCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "inspect BUNDLE",
		Short: "List what a bundle holds, also as an SBOM or as a page to approve",
		Long: `Lists what a bundle says that it holds, and what its spec left out. With --pub it first checks
the signature and every byte, as verify does.`,
		Example: `  spraycan inspect prod.tar
  spraycan inspect prod.tar --json | jq .lock.artifacts
  spraycan inspect prod.tar --sbom >prod.cdx.json
  spraycan inspect prod-2.tar --html --pub spraycan.pub --since prod-1.tar >prod-2.html`,
		Args: cobra.ExactArgs(1),
	}
	flags, asJSON := command.Flags(), jsonFlag(command)
	asSBOM := flags.Bool("sbom", false, "print a CycloneDX SBOM")
	asHTML := flags.Bool("html", false, "print one self-contained page, for whoever approves the transfer")
	pub := flags.String("pub", "", "verify the bundle with the public key in this `file`")
	since := flags.String("since", "", "with --html, show what changed since this `lock or bundle`")
	command.MarkFlagsMutuallyExclusive("json", "sbom", "html")
	command.RunE = func(command *cobra.Command, args []string) error {
		key, err := optionalKey(*pub)
		if err != nil {
			return err
		}
		var earlier *manifests.Lock
		if *since != "" && !*asHTML {
			return fault.Usage.Errorf("--since goes with --html; for text or JSON, use `spraycan diff`")
		} else if *since != "" {
			if earlier, err = a.readLock(command.Context(), *since); err != nil {
				return err
			}
		}
		t, err := a.readTransfer(command.Context(), args[0], key, *asHTML)
		switch {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(a.out, t.Manifest)
		case *asSBOM:
			return sbom.Write(a.out, t.Manifest)
		case *asHTML:
			t.Since = earlier
			return t.WriteHTML(a.out)
		}
		return printBundle(a.out, t)
	}
	return command
}

func printBundle(out io.Writer, m *report.Transfer) error {
	var stored int64
	for _, entry := range m.Entries {
		stored += entry.Size
	}
	lock, table := m.Lock, tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row := func(cells ...string) {
		for i := range cells {
			cells[i] = text.Printable(cells[i]) // they may be unverified
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	row("bundle", fmt.Sprintf("%s, %s, made by spraycan %s", m.Describe(), text.Size(stored), m.Spraycan))
	if m.Signer != "" {
		row("signed by", m.Signer)
	}
	row("holds", ui.CountKinds(lock).String())
	if lock.Kubespray != "" {
		row("kubespray", lock.Kubespray)
	}
	row("site", "linux/"+lock.Site.Arch)
	for _, node := range lock.Nodes {
		row("node", strings.TrimPrefix(node.Platform(), "/"))
	}
	for line := range strings.Lines(string(lock.Vars)) {
		row("vars", strings.TrimSuffix(line, "\n"))
	}
	for _, exclusion := range lock.Exclude {
		row("excluded", strings.TrimSpace(exclusion.Ref+" "+exclusion.Arch)+": "+exclusion.Reason)
	}
	for _, host := range lock.External {
		row("external", host)
	}
	for _, acceptance := range lock.Accept {
		row("accepted", acceptance.Ref+" as "+acceptance.Checksum+": "+acceptance.Reason)
	}
	for _, waiver := range lock.Waive {
		row("waived", waiver.Gap+": "+waiver.Reason)
	}
	for _, name := range m.Patches() {
		row("patch", name+": can be checked only as stored, until it is installed")
	}
	row()
	if m.Base == nil {
		row("KIND", "SIZE", "PLATFORMS", "REF")
	} else {
		row("KIND", "SIZE", "IN THE DELTA", "PLATFORMS", "REF")
	}
	carried := m.Carried()
	for _, artifact := range lock.Artifacts {
		var size, travels int64
		for _, blob := range artifact.Blobs() {
			size, travels = size+blob.Size, travels+carried[blob].Size
		}
		cells := []string{string(artifact.Kind), text.Size(size)}
		if m.Base != nil {
			cells = append(cells, text.Size(travels))
		}
		row(append(cells, ui.Platforms(artifact.Platforms), artifact.Ref)...)
	}
	return table.Flush()
}
