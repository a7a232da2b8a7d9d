package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/site/systemd"
)

func siteFlag(command *cobra.Command) *string {
	return command.PersistentFlags().String("site", "",
		"the site's `directory` (default $SPRAYCAN_SITE, else /var/lib/spraycan, "+
			"or ~/.local/share/spraycan without root)")
}

// onSite gives a command --site, and runs it on the site that this names.
func onSite(command *cobra.Command, run func(context.Context, *site.Site, []string) error) *cobra.Command {
	dir := siteFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		s, err := site.Open(*dir)
		if err != nil {
			return err
		}
		return run(command.Context(), s, args)
	}
	return command
}

func (a *app) installCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "install BUNDLE",
		Short: "Verify a bundle, add it to the site and start the service",
		Long: `Verifies a bundle, or standard input for "-", and adds it to the site. A bundle that is refused
leaves the site as it was, and one that the site has already is repaired, which changes no default.
Of a split bundle, name the first part. A delta is refused, with exit code 4, unless the site has what
it leaves out. So is a bundle for a site of another architecture, unless its spec waives that gap.

The first install makes the site and its CA, and pins the key in --pub. Later ones keep the site's
addresses and certificate unless told otherwise. The service gets the newest spraycan: its own, the
bundle's, or this one.`,
		Example: `  sudo spraycan install prod.tar --pub spraycan.pub --address 10.0.0.5:8443
  sudo spraycan install /media/usb/prod.tar.001
  ssh courier cat prod.tar | sudo spraycan install -`,
		Args: cobra.ExactArgs(1),

		Annotations: traits(safeToKill, frugal),
	}
	options := site.InstallOptions{Log: a.log, Executable: site.Executable()}
	dir := siteFlag(command)
	asJSON := jsonFlag(command)
	flags := command.Flags()
	flags.StringVar(&options.Pub, "pub", "", "the public key's `file`, which the first install needs")
	flags.StringSliceVar(&options.Addresses, "address", nil,
		"`HOST:PORT` by which nodes reach the site; repeat it for more (default this host's, with port 8443)")
	flags.BoolVar(&options.AllowOlder, "allow-older", false,
		"accept a bundle that is older than one installed under its name")
	flags.StringVar(&options.CertFile, "cert", "",
		"serve your own certificate, from this PEM `file` with its intermediates")
	flags.StringVar(&options.KeyFile, "key", "", "the `file` of that certificate's key")
	flags.StringVar(&options.CAFile, "ca", "", "the `file` of that certificate's CA, if nodes do not trust it yet")
	plainHTTP := flags.Bool("plain-http", false, "serve without TLS")
	siteCA := flags.Bool("site-ca", false, "go back to a certificate from the site's own CA")
	noStart := flags.Bool("no-start", false, "touch nothing outside the site: no service, no user")
	command.MarkFlagsRequiredTogether("cert", "key")
	command.MarkFlagsMutuallyExclusive("cert", "plain-http", "site-ca")
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := options.ChooseTransport(*plainHTTP, *siteCA); err != nil {
			return err
		}
		var installed *site.Site
		err := a.readBundle(command.Context(), args[0], func(r io.Reader) (err error) {
			installed, err = site.Install(command.Context(), *dir, r, options)
			return err
		})
		if err != nil {
			return err
		}
		result := installed.Installation()
		if !*asJSON {
			fmt.Fprintf(a.out, "installed %s in %s, for %s\n", result.Bundle, result.Dir, result.URLs[0])
		}
		result.Serving, err = systemd.Local().Activate(command.Context(), installed, *noStart, a.log)
		if *asJSON {
			return errors.Join(err, printJSON(a.out, result))
		}
		return err
	}
	return command
}
