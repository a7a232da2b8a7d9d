package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/site"
)

func (a *app) trustCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "trust",
		Short: "Add, list and remove the keys whose bundles the site accepts",
		Example: `  spraycan trust add next.pub
  spraycan trust list
  spraycan trust remove sha256:3f1c9a0b`,
	}
	command.AddCommand(a.trustAddCommand(), a.trustListCommand(), a.trustRemoveCommand())
	return command
}

func (a *app) trustAddCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "add KEY.pub", Short: "Accept bundles that this key signs", Args: cobra.ExactArgs(1),
		Example: "  spraycan trust add next.pub",
	}
	return onSite(command, func(_ context.Context, s *site.Site, args []string) error {
		key, err := s.Trust(args[0])
		if err != nil {
			return err
		}
		fmt.Fprintln(a.out, "trusted", key.Fingerprint())
		return nil
	})
}

func (a *app) trustListCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "list", Short: "Print the trusted keys' fingerprints", Args: cobra.NoArgs,
		Example: "  spraycan trust list",
	}
	asJSON := jsonFlag(command)
	return onSite(command, func(_ context.Context, s *site.Site, _ []string) error {
		list, err := s.TrustedKeys()
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(a.out, list)
		}
		for _, key := range list {
			fmt.Fprintln(a.out, key.Fingerprint)
		}
		return nil
	})
}

func (a *app) trustRemoveCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "remove FINGERPRINT|KEY.pub", Short: "Refuse further bundles that this key signs",
		Args:    cobra.ExactArgs(1),
		Example: "  spraycan trust remove old.pub\n  spraycan trust remove sha256:3f1c9a0b",
	}
	return onSite(command, func(_ context.Context, s *site.Site, args []string) error {
		key, err := s.Distrust(args[0], a.log)
		if err != nil {
			return err
		}
		fmt.Fprintf(a.out, "removed %s; the bundles that it signed stay installed\n", key.Fingerprint())
		return nil
	})
}
