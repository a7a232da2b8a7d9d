package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/site/publish"
)

func (a *app) publishCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "publish [BUNDLE]...",
		Short: "Copy bundles to a registry, a web server's directory or an S3 bucket",
		Long: `Copies the site's bundles, or the named ones, to servers that you already run: images and charts
to a registry, and files and repositories to a directory or a bucket. With --pub, each BUNDLE is a
file, which is verified first, and no site is needed.

It sends only what a target lacks, reads back what it sends, and deletes nothing. If a directory
or bucket has another file where one belongs, nothing is written there. Only its own indexes, and
what it put under files/ for an earlier bundle, are replaced unasked.

The registry's login comes from the Docker config. The bucket's comes from AWS_ACCESS_KEY_ID and
AWS_SECRET_ACCESS_KEY, else from ~/.aws/credentials.`,
		Example: `  spraycan publish --registry harbor.corp.example/k8s --dir /srv/www/k8s
  spraycan publish prod/3 --bucket https://s3.corp.example/mirror --dry-run
  spraycan publish prod.tar --pub spraycan.pub --registry 10.0.0.7:5000 --plain-http`,

		Annotations: traits(safeToKill),
	}
	options := publish.Options{Log: a.log}
	dir := siteFlag(command)
	asJSON := jsonFlag(command)
	flags := command.Flags()
	pub := flags.String("pub", "", "publish bundle files, signed by the public key in this `file`")
	flags.StringVar(&options.Registry, "registry", "", "copy images and charts to `HOST[:PORT][/PREFIX]`")
	flags.StringVar(&options.Dir, "dir", "", "copy files and repositories to this `directory`")
	flags.StringVar(&options.Bucket, "bucket", "",
		"copy files and repositories to S3, at the `URL` https://HOST/BUCKET[/PREFIX]")
	flags.BoolVar(&options.PlainHTTP, "plain-http", false, "reach a server that is named without https:// with no TLS")
	flags.StringVar(&options.CAFile, "ca", "", "also trust the CA in this PEM `file`")
	flags.BoolVar(&options.MoveTags, "move-tags", false,
		"change a tag that the registry has with another digest, or that two bundles disagree on")
	flags.BoolVar(&options.Overwrite, "overwrite", false,
		"replace files of a directory or bucket that have other content")
	flags.BoolVar(&options.Verify, "verify", false, "also read back all that the targets already have")
	flags.BoolVar(&options.DryRun, "dry-run", false, "list what would be written, and write nothing")
	command.MarkFlagsMutuallyExclusive("pub", "site")
	command.RunE = func(command *cobra.Command, args []string) error {
		source := publish.Source{Bundles: args, SiteDir: *dir, Pub: *pub, Open: a.readBundle}
		report, err := publish.Run(command.Context(), source, options)
		if report == nil {
			return err
		}
		if *asJSON {
			return errors.Join(err, printJSON(a.out, report))
		}
		report.Print(a.out)
		return err
	}
	return command
}
