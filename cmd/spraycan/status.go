package main

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/cluster/deploy"
	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/site"
)

func (a *app) statusCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "status",
		Short: "Show the site's bundles, and what nodes requested and the site lacks",
		Long: `Shows the site's bundles, whether its server answers, and what nodes requested and the site lacks.
With --json it also lists the content that the site holds, so that "build --since" can make a delta
with exactly what is lacking. It warns from 60 days before a cluster's first certificate expires.

It exits 3 if content is damaged, 4 if it is only missing, and 1 if the site's certificate has expired.
With --json it exits 0 and sets "healthy" to false, as a repair begins with that output.

--verify reads all content, and the playbooks and programs that environments run. Run as the site's
owner, it also stops the server from serving what is damaged, until an install has repaired it.`,
		Example: `  spraycan status
  spraycan status --json --verify > site.json
  spraycan status --since 2h --misses > misses.yaml`,
		Args: cobra.NoArgs,

		Annotations: traits(safeToKill),
	}
	asJSON := jsonFlag(command)
	onlyMisses := command.Flags().Bool("misses", false, "print only the misses, as spec lines")
	age := command.Flags().Duration("since", 0, "leave out misses older than this, such as 2h")
	verify := command.Flags().Bool("verify", false,
		"read all content, to find damage that left no trace in a file's size or date")
	command.MarkFlagsMutuallyExclusive("json", "misses")
	return onSite(command, func(ctx context.Context, s *site.Site, _ []string) error {
		status, err := s.Inspect(ctx, site.InspectOptions{
			MaxAge: *age, Verify: *verify, VerifyMore: deploy.VerifyWorkspaces, Holdings: *asJSON,
			Clusters: environment.Expiries(s),
		})
		if err != nil {
			return err
		}
		for _, warning := range status.Warnings {
			a.log.Warnf("%s", warning)
		}
		switch {
		case *asJSON:
			return printJSON(a.out, status)
		case *onlyMisses:
			_, err := io.WriteString(a.out, status.SpecLines)
			return errors.Join(status.Failure, err)
		}
		return errors.Join(status.Failure, status.Print(a.out))
	})
}
