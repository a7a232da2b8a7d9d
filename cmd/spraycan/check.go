package main

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/connected/project"
	"github.com/spraycan/spraycan/internal/inspect/check"
	"github.com/spraycan/spraycan/internal/site"
)

func (a *app) checkCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "check BUNDLE -i INVENTORY",
		Short: "Tell whether a bundle holds all that an inventory needs",
		Long: `Plans an inventory with the bundle's own kubespray, and uses no network. BUNDLE is a file, - for
standard input, or the name of an installed bundle. A file is not verified unless you give --pub.
What a delta leaves to its base is read from the site, or from the cache of its build.

kubespray's charts are rendered with the inventory's values and the bundle's helm. No program of
an unverified file is run: there, and on another platform, helm comes from PATH or the cache.

What is missing is listed with the variable that asks for it and the lines to add to the spec,
and the exit code is 4. So it is for a gap: something that may make the deployment incomplete or
wrong, and that the spec did not waive. build, overrides and every run make the same check.`,
		Example: "  spraycan check prod.tar -i inventory/prod\n  spraycan check prod/2 -i inventory/prod --json",
		Args:    cobra.ExactArgs(1),

		Annotations: traits(safeToKill, readsInventory),
	}
	flags := command.Flags()
	inventories := flags.StringArrayP("inventory", "i", nil,
		"an inventory `file or directory`; repeat it to read several together")
	pub := flags.String("pub", "", "verify a bundle's file with this public key `file`")
	cache := flags.String("cache", "",
		"the `directory` of downloads that a delta was built with (default: spraycan in your cache directory)")
	asJSON := jsonFlag(command)
	_ = command.MarkFlagRequired("inventory") // The flag exists.
	checkInstalled := onSite(command, func(_ context.Context, s *site.Site, args []string) error {
		installed, err := s.Find(args[0])
		if err != nil {
			return err
		}
		return a.runCheck(check.Verified(installed.Manifest, s.Store(), nil), *inventories, *asJSON)
	}).RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		if !namesAFile(args[0]) && *pub == "" {
			return checkInstalled(command, args)
		}
		key, err := optionalKey(*pub)
		if err != nil {
			return err
		}
		var excerpt *check.Excerpt
		err = a.readBundle(command.Context(), args[0], func(r io.Reader) (err error) {
			excerpt, err = check.ReadExcerpt(r, key, localStores(command.Flag("site").Value.String(), *cache))
			return err
		})
		if err != nil {
			return err
		}
		defer excerpt.Close()
		return a.runCheck(excerpt.Bundle, *inventories, *asJSON)
	}
	return command
}

// namesAFile tells a bundle's file from the name of an installed bundle.
// It goes by the extension too, so that a mistyped file is not looked for on a site.
func namesAFile(argument string) bool {
	info, err := os.Stat(argument)
	exists := err == nil && !info.IsDir()
	return exists || argument == "-" || filepath.Ext(argument) == ".tar"
}

// localStores opens the site and the cache, and leaves out one that this host does not have.
func localStores(siteDir, cacheDir string) check.Stores {
	var stores check.Stores
	if s, err := site.Open(siteDir); err == nil {
		stores.Site = s.Store()
	}
	if cache, err := project.OpenCache(cacheDir); err == nil {
		stores.Cache = cache
	}
	return stores
}

func (a *app) runCheck(b check.Bundle, inventories []string, asJSON bool) error {
	report, err := b.Check(inventories, a.vault)
	if err != nil {
		return err
	}
	for _, warning := range report.Warnings {
		a.log.Warnf("%s", warning)
	}
	if asJSON {
		err = printJSON(a.out, check.AsJSON(report))
	} else {
		_, err = io.WriteString(a.out, check.AsText(report))
	}
	if err != nil {
		return err
	}
	return check.Failure(report)
}
