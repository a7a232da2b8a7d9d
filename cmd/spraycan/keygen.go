package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/connected/setup"
	"github.com/spraycan/spraycan/internal/signing"
)

// Any command may start programs, and none of those is to see a passphrase.
func init() { signing.WithholdPassphrase() }

func (a *app) keygenCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "keygen",
		Short: "Make the key that signs your bundles",
		Long: `Writes spraycan.key, which stays on the connected side, and spraycan.pub, which goes to the
site by another way than the bundles. It never overwrites either.

With --passphrase, or when $SPRAYCAN_PASSPHRASE is set, spraycan.key is encrypted. Commands that
sign then take the passphrase from that variable, or ask for it.`,
		Example: `  spraycan keygen --dir ~/.config/spraycan
  spraycan keygen --passphrase`,
		Args: cobra.NoArgs,
	}
	dir := command.Flags().String("dir", ".", "the `directory` to write to")
	protect := command.Flags().Bool("passphrase", false, "ask for a passphrase, and encrypt the key with it")
	command.RunE = func(*cobra.Command, []string) error {
		pair, err := setup.Keygen(*dir, *protect)
		if err != nil {
			return err
		}
		if pair.Protected {
			a.log.Printf("%s has a passphrase, which cannot be recovered", pair.Private)
		}
		_, err = fmt.Fprintf(a.out, "wrote %s and %s\nfingerprint %s\n", pair.Private, pair.Public, pair.Fingerprint)
		return err
	}
	command.AddCommand(a.passphraseCommand())
	return command
}

func (a *app) passphraseCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "passphrase KEY",
		Short: "Add, change or remove the passphrase of a key",
		Long: `Rewrites a key's file. The key stays the same, so sites and bundles are not affected. It asks for
the present passphrase and the new one, unless they are in $SPRAYCAN_PASSPHRASE and
$SPRAYCAN_NEW_PASSPHRASE.`,
		Example: `  spraycan keygen passphrase spraycan.key
  spraycan keygen passphrase spraycan.key --remove`,
		Args: cobra.ExactArgs(1),
	}
	remove := command.Flags().Bool("remove", false, "leave the key without a passphrase")
	command.RunE = func(_ *cobra.Command, args []string) error {
		if err := setup.ChangePassphrase(args[0], *remove); err != nil {
			return err
		}
		outcome := "has its new passphrase; older copies of the file are as they were"
		if *remove {
			outcome = "has no passphrase"
		}
		_, err := fmt.Fprintln(a.out, args[0], outcome)
		return err
	}
	return command
}
