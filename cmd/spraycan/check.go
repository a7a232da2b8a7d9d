package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/cluster/workdir"
	"github.com/spraycan/spraycan/internal/connected/build"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/kubespray/coverage"
	"github.com/spraycan/spraycan/internal/site"
)

// checkJSON is the output of check --json.
type checkJSON struct {
	*coverage.Report
	// Spec is the YAML that would add what is missing.
	Spec string `json:"spec,omitempty"`
}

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
	}
	inventories := command.Flags().StringArrayP("inventory", "i", nil, "an inventory `file or directory`; repeat it to read several together")
	pub := command.Flags().String("pub", "", "verify a bundle's file with this public key `file`")
	cache := command.Flags().String("cache", "", "the `directory` of downloads that a delta was built with (default: spraycan in your cache directory)")
	asJSON := jsonFlag(command)
	_ = command.MarkFlagRequired("inventory") // The flag exists.
	checkInstalled := onSite(command, func(_ context.Context, s *site.Site, args []string) error {
		installed, err := s.Find(args[0])
		if err != nil {
			return err
		}
		report, err := workdir.Check(workdir.Verified(installed.Manifest, s.Store(), nil), *inventories, a.vault)
		if err != nil {
			return err
		}
		return a.printCheck(report, *asJSON)
	}).RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		if !namesAFile(args[0]) && *pub == "" {
			return checkInstalled(command, args)
		}
		held := storesAtHand(command.Flag("site").Value.String(), *cache)
		excerpt, err := a.readExcerpt(command.Context(), args[0], *pub, held)
		if err != nil {
			return err
		}
		defer excerpt.Close()
		report, err := workdir.Check(excerpt.Subject, *inventories, a.vault)
		if err != nil {
			return err
		}
		return a.printCheck(report, *asJSON)
	}
	return command
}

// namesAFile goes by the extension too, so that a mistyped file is not looked for on a site.
func namesAFile(argument string) bool {
	info, err := os.Stat(argument)
	return argument == "-" || err == nil && !info.IsDir() || filepath.Ext(argument) == ".tar"
}

// storesAtHand leaves out a site or cache that this host does not have.
func storesAtHand(siteDir, cacheDir string) (held workdir.Held) {
	if s, err := site.Open(siteDir); err == nil {
		held.Site = s.Store()
	}
	if cache, err := build.Cache(cacheDir); err == nil {
		held.Cache = cache
	}
	return held
}

func (a *app) readExcerpt(ctx context.Context, path, pub string, held workdir.Held) (excerpt *workdir.Excerpt, err error) {
	key, err := optionalKey(pub)
	if err != nil {
		return nil, err
	}
	err = a.readBundle(ctx, path, func(r io.Reader) error {
		excerpt, err = workdir.ReadExcerpt(r, key, held)
		return err
	})
	return excerpt, err
}

func idsOf(gaps gap.List) string {
	var ids []string
	for _, g := range gaps {
		ids = append(ids, g.ID)
	}
	return strings.Join(ids, ", ")
}

func (a *app) printCheck(report *coverage.Report, asJSON bool) (err error) {
	for _, warning := range report.Warnings {
		a.log.Warnf("%s", warning)
	}
	failed := report.Err() != nil
	switch {
	case asJSON:
		err = printJSON(a.out, checkJSON{report, report.SpecLines()})
	case failed:
		_, err = io.WriteString(a.out, report.Details())
	case len(report.Tolerated) > 0:
		_, err = fmt.Fprintf(a.out, "%s lacks nothing that could be checked; the warnings say what could not\n", report.ID)
	case len(report.Waived) > 0:
		waived := idsOf(report.Waived)
		_, err = fmt.Fprintf(a.out, "%s lacks nothing that could be checked; its spec waives %s\n", report.ID, waived)
	default:
		_, err = fmt.Fprintf(a.out, "%s holds all that this inventory needs\n", report.ID)
	}
	if err == nil && failed {
		return fault.Missing.Errorf("%s", report.Summary())
	}
	return err
}
