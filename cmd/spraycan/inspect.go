package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
)

func (a *app) verifyCommand() *cobra.Command {
	var pub string
	command := &cobra.Command{
		Use:     "verify BUNDLE --pub KEY",
		Short:   "Check a bundle's signature and every byte of it",
		Long:    "Checks a bundle, from a file or from - for standard input, and writes nothing.",
		Example: "  spraycan verify prod.tar --pub spraycan.pub",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			key, err := bundle.LoadPublicKey(pub)
			if err != nil {
				return err
			}
			return a.readBundle(command.Context(), args[0], func(r io.Reader) error {
				transfer := a.log.Start(args[0], 0)
				b, err := bundle.Open(io.TeeReader(r, transfer), []bundle.PublicKey{key})
				if err == nil {
					err = b.Verify()
				}
				if transfer.End(err); err != nil {
					return err
				}
				_, err = fmt.Fprintf(a.out, "%s is whole, and signed by %s\n", b.Manifest.ID(), key.Fingerprint())
				return err
			})
		},
	}
	command.Flags().StringVar(&pub, "pub", "", "the `file` of the signer's public key")
	_ = command.MarkFlagRequired("pub")
	return command
}

func (a *app) inspectCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "inspect BUNDLE",
		Short:   "List what a bundle holds",
		Long:    "Lists what a bundle says that it holds, and what its spec left out. Only `verify` checks that.",
		Example: "  spraycan inspect prod.tar\n  spraycan inspect prod.tar --json | jq .lock.artifacts",
		Args:    cobra.ExactArgs(1),
	}
	asJSON := jsonFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		return a.readBundle(command.Context(), args[0], func(r io.Reader) error {
			m, err := bundle.Peek(r)
			if err != nil {
				return err
			}
			if *asJSON {
				return printJSON(a.out, m)
			}
			return printBundle(a.out, m)
		})
	}
	return command
}

func printBundle(out io.Writer, m *bundle.Manifest) error {
	var stored int64
	for _, entry := range m.Entries {
		stored += entry.Size
	}
	lock, table := m.Lock, tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row := func(cells ...string) {
		for i := range cells {
			cells[i] = text.Printable(cells[i]) // nothing here is verified yet
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	row("bundle", fmt.Sprintf("%s, %s, made by spraycan %s", m.ID(), text.Size(stored), m.Spraycan))
	row("holds", countKinds(needsOf(lock)))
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
	row()
	row("KIND", "SIZE", "PLATFORMS", "REF")
	for _, artifact := range lock.Artifacts {
		row(string(artifact.Kind), text.Size(sizeOf(artifact)), shortPlatforms(artifact.Need), artifact.Ref)
	}
	return table.Flush()
}

func sizeOf(artifact manifests.Artifact) (size int64) {
	for _, blob := range artifact.Blobs() {
		size += blob.Size
	}
	return size
}
