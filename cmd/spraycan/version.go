package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/versions"
)

func (a *app) versionCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  spraycan version --json",
		Args:    cobra.NoArgs,
	}
	asJSON := jsonFlag(command)
	command.RunE = func(*cobra.Command, []string) error {
		about := struct {
			Version      string `json:"version"`
			Platform     string `json:"platform"`
			BundleFormat int    `json:"bundleFormat"`
		}{versions.Spraycan, runtime.GOOS + "/" + runtime.GOARCH, bundle.Format}
		if *asJSON {
			return printJSON(a.out, about)
		}
		_, err := fmt.Fprintf(a.out, "spraycan %s for %s, bundle format %d\n",
			about.Version, about.Platform, about.BundleFormat)
		return err
	}
	return command
}
