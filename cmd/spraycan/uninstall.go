package main

import (
	"bufio"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/cluster/prune"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/process"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/site/systemd"
)

func (a *app) uninstallCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove the service, and with --purge the site's data",
		Long: `Stops and removes the site's service, after which nodes can pull nothing from it. The bundles, the
CA and the environments stay for a later install, unless you pass --purge.

--purge refuses while a command is changing an environment. It also refuses, and names the files,
if the site holds a kubeconfig, credentials, Terraform state or any file of your own.`,
		Example: `  sudo spraycan uninstall
  sudo spraycan uninstall --purge --yes`,
		Args: cobra.NoArgs,
	}
	dir := siteFlag(command)
	purge := command.Flags().Bool("purge", false, "also delete the bundles, the CA and the environments")
	yes := command.Flags().BoolP("yes", "y", false, "purge without asking")
	force := command.Flags().Bool("destroy-credentials", false,
		"with --purge, also delete kubeconfigs, credentials, Terraform state and your own files")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if *purge {
			return a.purge(command.Context(), *dir, *yes, *force)
		}
		if *force {
			return fault.Usage.Errorf("--destroy-credentials goes with --purge")
		}
		located, err := site.Locate(*dir)
		if err != nil {
			return err
		}
		if err := a.removeService(command.Context(), located); err != nil {
			return err
		}
		fmt.Fprintf(a.out, "kept the data in %s; --purge deletes it\n", located)
		return nil
	}
	return command
}

func (a *app) removeService(ctx context.Context, dir string) error {
	removed, err := systemd.Local().Remove(ctx, dir)
	if removed {
		fmt.Fprintln(a.out, "removed the service")
	} else if err == nil {
		fmt.Fprintf(a.out, "there is no service for %s\n", dir)
	}
	return err
}

func (a *app) purge(ctx context.Context, dir string, yes, force bool) error {
	s, err := site.Open(dir)
	if err != nil {
		return fmt.Errorf("nothing is purged: %w", err)
	}
	release, err := prune.PreparePurge(s, force)
	if err != nil {
		return err
	}
	defer release()
	if !yes && !a.confirmPurge(ctx, s.Dir()) {
		return fault.Usage.Errorf("nothing is purged; answer yes, or pass --yes")
	}
	if err := a.removeService(ctx, s.Dir()); err != nil {
		return err
	}
	if err := s.Purge(); err != nil {
		return err
	}
	fmt.Fprintln(a.out, "deleted", s.Dir())
	return nil
}

func (a *app) confirmPurge(ctx context.Context, dir string) bool {
	a.log.Printf("Delete %s, with its bundles, the CA that nodes trust, and every environment? [y/N]", dir)
	line, _ := process.Await(ctx, func() (string, error) { return bufio.NewReader(a.in).ReadString('\n') }) // no answer is a no
	word := strings.ToLower(strings.TrimSpace(line))
	return word == "y" || word == "yes"
}
