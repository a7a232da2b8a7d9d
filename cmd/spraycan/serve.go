package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/site/server"
	"github.com/spraycan/spraycan/internal/site/systemd"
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
	}
	listen := command.Flags().String("listen", "", "listen on this `HOST:PORT` (default the site's port, on every interface)")
	return onSite(command, func(ctx context.Context, s *site.Site, _ []string) error {
		listener, err := server.Listen(s, *listen)
		if err != nil {
			return err
		}
		return server.Run(ctx, s, listener, a.log, func() {
			if err := systemd.NotifyReady(); err != nil {
				a.log.Warnf("telling systemd that the server is ready: %v", err)
			}
		})
	})
}
