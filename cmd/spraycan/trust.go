package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/bundle"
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
	command := &cobra.Command{Use: "add KEY.pub", Short: "Accept bundles that this key signs", Example: "  spraycan trust add next.pub", Args: cobra.ExactArgs(1)}
	return onSite(command, func(_ context.Context, s *site.Site, args []string) error {
		key, err := bundle.LoadPublicKey(args[0])
		if err != nil {
			return err
		}
		if err := s.Trust(key); err != nil {
			return err
		}
		fmt.Fprintln(a.out, "trusted", key.Fingerprint())
		return nil
	})
}

func (a *app) trustListCommand() *cobra.Command {
	type listed struct {
		Fingerprint string `json:"fingerprint"`
		PEM         string `json:"pem"`
	}
	command := &cobra.Command{Use: "list", Short: "Print the trusted keys' fingerprints", Example: "  spraycan trust list", Args: cobra.NoArgs}
	asJSON := jsonFlag(command)
	return onSite(command, func(_ context.Context, s *site.Site, _ []string) error {
		keys, err := s.Keys()
		if err != nil {
			return err
		}
		list := []listed{}
		for _, key := range keys {
			list = append(list, listed{key.Fingerprint(), string(key.Marshal())})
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
		Use: "remove FINGERPRINT|KEY.pub", Short: "Refuse further bundles that this key signs", Args: cobra.ExactArgs(1),
		Example: "  spraycan trust remove old.pub\n  spraycan trust remove sha256:3f1c9a0b",
	}
	return onSite(command, func(_ context.Context, s *site.Site, args []string) error {
		key, err := s.Distrust(args[0])
		if err != nil {
			return err
		}
		fmt.Fprintf(a.out, "removed %s; the bundles that it signed stay installed\n", key.Fingerprint())
		left, err := s.Keys()
		if err == nil && len(left) == 0 {
			a.log.Warnf("the site now trusts no key, and accepts no bundle until `spraycan trust add`")
		}
		return err
	})
}
