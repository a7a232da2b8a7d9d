package main

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/cluster/backup"
	"github.com/spraycan/spraycan/internal/site"
)

func (a *app) backupCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "backup -o FILE",
		Short: "Save the whole site in one encrypted file",
		Long: `Writes the site's CA, trusted keys, logins, bundles and environments, with their inventories, into
one file of age. It has a passphrase, which is asked for or taken from $SPRAYCAN_PASSPHRASE, unless
you name a --recipient.

The server goes on. The backup does not begin while a command is changing the site or an environment,
and it checks each blob that it saves. An earlier backup in FILE is replaced only by a whole one.`,
		Example: `  sudo spraycan backup -o /mnt/backup/site.age
  sudo spraycan backup -o site.age --no-blobs --recipient admins.txt --wait 2h
  sudo spraycan backup -o - --recipient admins.txt | ssh store 'cat >site.age'`,
		Args: cobra.NoArgs,

		Annotations: traits(safeToKill, frugal),
	}
	options := backup.Options{Stdout: a.out, Log: a.log}
	asJSON := jsonFlag(command)
	flags := command.Flags()
	flags.StringVarP(&options.Output, "output", "o", "", "the `FILE` to write, or - for standard output")
	flags.StringArrayVarP(&options.Recipients, "recipient", "r", nil,
		"encrypt to this public `KEY` of age, or to those in a file; repeat it for more")
	flags.BoolVar(&options.NoBlobs, "no-blobs", false,
		"leave out the bundles' content, which installing them again brings back")
	flags.BoolVar(&options.NoInventories, "no-inventories", false,
		"leave out the inventories that the environments link to")
	flags.DurationVar(&options.Wait, "wait", 0, "how long to wait for a run or an install to end")
	flags.BoolVar(&options.DryRun, "dry-run", false, "say what the backup would hold, and write nothing")
	_ = command.MarkFlagRequired("output") // The flag exists.
	return onSite(command, func(ctx context.Context, s *site.Site, _ []string) error {
		index, err := backup.Write(ctx, s, options)
		if err != nil {
			return err
		}
		if options.Output == backup.Stream && !options.DryRun {
			return printIndex(a.log, index, *asJSON)
		}
		return printIndex(a.out, index, *asJSON)
	})
}

func (a *app) restoreCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "restore FILE",
		Short: "Make a site of a backup, and start the service",
		Long: `Makes a site in a new or empty directory from a backup, or from standard input for "-". On a host with
the old one's address, nodes need no change. A backup that is cut or damaged is refused with exit code
3, and changes nothing.

As root, it gives files to the users and groups of the same names, and adds spraycan's own. An
environment whose inventory is not on this host gets the backup's copy, inside the site.`,
		Example: `  sudo spraycan restore site.age
  spraycan restore site.age --identity key.txt --dry-run`,
		Args: cobra.ExactArgs(1),

		Annotations: traits(safeToKill, frugal),
	}
	options := backup.RestoreOptions{Stdin: a.in, Log: a.log}
	dir := siteFlag(command)
	asJSON := jsonFlag(command)
	flags := command.Flags()
	flags.StringArrayVar(&options.KeyFiles, "identity", nil,
		"the `file` with a private key of age, for a backup that has recipients")
	flags.BoolVar(&options.NoStart, "no-start", false, "set up no service")
	flags.BoolVar(&options.DryRun, "dry-run", false, "read and check all of the backup, and change nothing")
	command.RunE = func(command *cobra.Command, args []string) error {
		options.Input = args[0]
		options.Dir = *dir
		index, err := backup.Restore(command.Context(), options)
		if index == nil {
			return err
		}
		return errors.Join(printIndex(a.out, *index, *asJSON), err)
	}
	return command
}

func printIndex(out io.Writer, index backup.Index, asJSON bool) error {
	if asJSON {
		return printJSON(out, index)
	}
	return index.Print(out)
}
