package main

import (
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/spraycan/spraycan/internal/connected/build"
	"github.com/spraycan/spraycan/internal/connected/project"
	"github.com/spraycan/spraycan/manifests"
)

// projectFlags are shared by the commands that read a spec.
func (a *app) projectFlags(command *cobra.Command) *project.Options {
	options := &project.Options{Log: a.log, Vault: a.vault}
	command.Flags().StringVarP(&options.SpecFile, "file", "f", manifests.SpecFile, "the `spec`")
	command.Flags().StringVar(&options.CacheDir, "cache", "",
		"the `directory` for downloads (default: spraycan in your cache directory)")
	return options
}

func (a *app) buildCommand() *cobra.Command {
	var target build.Target
	command := &cobra.Command{
		Use:   "build --key KEY -o OUT",
		Short: "Fetch everything, and pack it into one signed tarball",
		Long: `Locks what is not locked yet, fetches what the cache lacks, and packs and signs the bundle.
If anything fails, every failure is listed and no bundle is written.

With --since the bundle is a delta: it leaves out what the base has, and carries a changed file, layer
or chart as a patch where that saves a fifth.

With --signer a shell command signs, so the key can stay in a token or a KMS. The command gets the text
to sign as its input, and that text's SHA-256 in the file $SPRAYCAN_DIGEST_FILE. It prints the signature.

Proxies come from HTTPS_PROXY and its kin, a company CA from SSL_CERT_FILE, and logins from
.netrc and the Docker config.`,
		Example: `  spraycan build --key spraycan.key -o prod.tar
  spraycan build --key spraycan.key -o prod-2.tar --since prod.tar
  spraycan build --key spraycan.key -o /media/usb/prod.tar --split 4GiB
  spraycan build --signer 'openssl dgst -sha256 -sign corp.key' --pub corp.pub -o prod.tar
  spraycan build --locked --key spraycan.key -o prod.tar --installer bin/spraycan-linux-arm64`,
		Args: cobra.MatchAll(cobra.NoArgs, func(*cobra.Command, []string) error { return target.Check() }),

		Annotations: traits(safeToKill, frugal, readsInventory),
	}
	options := a.projectFlags(command)
	asJSON := jsonFlag(command)
	flags := command.Flags()
	flags.StringVar(&target.Key, "key", "",
		"the signing key's `file`: from keygen, or a P-256 key of openssl or cosign")
	signerFlags(flags, &target.Signing, "")
	flags.StringVarP(&target.Output, "output", "o", "", "the `file` to write")
	flags.StringVar(&target.Installer, "installer", "",
		"the spraycan `binary` for the site, if that is another platform")
	flags.StringVar(&target.Since, "since", "",
		"carry only what this `base` lacks: a lock, a bundle, or the output of status --json")
	flags.BoolVar(&target.NoPatch, "no-patch", false,
		"with --since, carry changed files and layers whole, and fetch no old versions")
	flags.StringArrayVar(&target.Seed, "seed", nil,
		"fill the cache from an earlier `bundle` first; repeat it for more, each delta after its base")
	splitFlag(flags, &target,
		"write OUT.001, OUT.002 and so on, none larger than this `size`, such as 4GiB or 700MB")
	flags.BoolVar(&options.Locked, "locked", false, "fail if the lock is missing or out of date")
	_ = command.MarkFlagRequired("output")
	command.RunE = func(command *cobra.Command, _ []string) error {
		proj, err := project.Open(*options)
		if err != nil {
			return err
		}
		built, err := build.Bundle(command.Context(), proj, target)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(a.out, built.Summary())
		}
		_, err = io.WriteString(a.out, built.Report())
		return err
	}
	return command
}

// signerFlags adds the flags for a key that stays elsewhere. Their help begins with when.
func signerFlags(flags *pflag.FlagSet, signing *build.Signing, when string) {
	flags.StringVar(&signing.Signer, "signer", "", when+"a shell `command` that signs, in place of --key")
	flags.StringVar(&signing.Pub, "pub", "", "with --signer, the `file` of its public key")
	flags.StringVar(&signing.IndexKey, "index-key", "",
		"with --signer, a key `file` that signs the package indexes (default: a new key for each build)")
}

func splitFlag(flags *pflag.FlagSet, target *build.Target, usage string) {
	flags.Func("split", usage, func(value string) (err error) {
		target.Split, err = build.ParsePartSize(value)
		return err
	})
}
