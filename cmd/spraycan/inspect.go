package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/inspect/report"
	"github.com/spraycan/spraycan/internal/inspect/sbom"
	"github.com/spraycan/spraycan/manifests"
)

func (a *app) verifyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "verify BUNDLE --pub KEY",
		Short: "Check a bundle's signature and every byte of it",
		Long: `Checks a bundle, from a file or from - for standard input, and writes nothing.
A delta is checked by itself, without its base.`,
		Example: "  spraycan verify prod.tar --pub spraycan.pub\n  spraycan verify prod.tar --pub spraycan.pub --json",
		Args:    cobra.ExactArgs(1),

		Annotations: traits(safeToKill),
	}
	pub := command.Flags().String("pub", "", "the `file` of the signer's public key")
	asJSON := jsonFlag(command)
	_ = command.MarkFlagRequired("pub") // The flag exists.
	command.RunE = func(command *cobra.Command, args []string) error {
		key, err := bundle.LoadPublicKey(*pub)
		if err != nil {
			return err
		}
		t, err := a.readTransfer(command.Context(), args[0], &key, false)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(a.out, t.Verification())
		}
		return t.WriteVerification(a.out)
	}
	return command
}

// readTransfer verifies a bundle if there is a key, and takes its files' checksums if asked to.
func (a *app) readTransfer(
	ctx context.Context, path string, key *bundle.PublicKey, measure bool,
) (t *report.Transfer, err error) {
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

		Annotations: traits(safeToKill),
	}
	flags := command.Flags()
	asJSON := jsonFlag(command)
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
		if *since != "" && !*asHTML {
			return fault.Usage.Errorf("--since goes with --html; for text or JSON, use `spraycan diff`")
		}
		var earlier *manifests.Lock
		if *since != "" {
			earlier, err = a.readLock(command.Context(), *since)
			if err != nil {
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
		return t.WriteText(a.out)
	}
	return command
}
