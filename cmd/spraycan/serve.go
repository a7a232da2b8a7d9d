package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/site/server"
)

func (a *app) serveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "serve",
		Short: "Serve the site in the foreground",
		Long: `Serves every installed bundle on one port, and picks up new ones as they are installed.
Ctrl-C stops it at once. After SIGTERM, running downloads have 10 seconds to finish.`,
		Example: `  spraycan serve
  spraycan serve --site /srv/spraycan --listen 10.0.0.5:8443`,
		Args: cobra.NoArgs,

		Annotations: traits(endsAtCtrlC),
	}
	listen := command.Flags().String("listen", "",
		"listen on this `HOST:PORT` (default the site's port, on every interface)")
	return onSite(command, func(ctx context.Context, s *site.Site, _ []string) error {
		return server.Serve(ctx, s, *listen, a.log)
	})
}
