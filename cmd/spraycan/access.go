package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/site"
)

func (a *app) accessCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "access",
		Short: "Have the site ask for a login",
		Long: `A site with no login is open to all. With one, everything but /healthz and /ca.crt asks for basic
auth. A change takes effect at once, and the next deploy gives the nodes their login.`,
		Example: `  spraycan access add nodes
  spraycan access list`,
	}
	command.AddCommand(a.accessAddCommand(), a.accessListCommand(), a.accessPasswordCommand(),
		a.accessRemoveCommand(), a.accessOffCommand())
	return command
}

func (a *app) accessAddCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "add NAME", Short: "Accept a login; the first closes the site", Args: cobra.ExactArgs(1),
		Example: `  spraycan access add nodes
  spraycan access add monitoring --password-file password.txt
  spraycan access add nodes-2 --for-nodes`,

		Annotations: traits(safeToKill),
	}
	login := site.NewLogin{Stdin: a.in}
	command.Flags().StringVar(&login.PasswordFile, "password-file", "",
		"read the password from this `file`, or - for standard input (default a random one)")
	command.Flags().BoolVar(&login.ForNodes, "for-nodes", false,
		"give nodes this login from the next deploy on, as the first one is")
	return onSite(command, func(_ context.Context, s *site.Site, args []string) error {
		login.Name = args[0]
		if err := s.AddLogin(login, a.log); err != nil {
			return err
		}
		fmt.Fprintln(a.out, "added", login.Name)
		return nil
	})
}

func (a *app) accessListCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "list", Short: "List the logins", Args: cobra.NoArgs,
		Example: "  spraycan access list",
	}
	asJSON := jsonFlag(command)
	return onSite(command, func(_ context.Context, s *site.Site, _ []string) error {
		if *asJSON {
			return printJSON(a.out, s.Accounts())
		}
		return s.Accounts().Print(a.out, a.log)
	})
}

func (a *app) accessPasswordCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "password NAME", Short: "Print a login's password", Args: cobra.ExactArgs(1),
		Example: "  spraycan access password nodes | ssh site2 sudo spraycan access add nodes --password-file -",
	}
	return onSite(command, func(_ context.Context, s *site.Site, args []string) error {
		found, err := s.Login(args[0])
		if err == nil {
			_, err = fmt.Fprintln(a.out, found.Password)
		}
		return err
	})
}

func (a *app) accessRemoveCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "remove NAME", Short: "Refuse a login from now on", Args: cobra.ExactArgs(1),
		Example: "  spraycan access remove monitoring",
	}
	return onSite(command, func(_ context.Context, s *site.Site, args []string) error {
		if err := s.RemoveAccount(args[0]); err != nil {
			return err
		}
		fmt.Fprintln(a.out, "removed", args[0])
		return nil
	})
}

func (a *app) accessOffCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "off", Short: "Remove every login, and open the site to all", Args: cobra.NoArgs,
		Example: "  spraycan access off",
	}
	return onSite(command, func(_ context.Context, s *site.Site, _ []string) error {
		if err := s.RemoveAccounts(); err != nil {
			return err
		}
		fmt.Fprintln(a.out, "the site is open to all")
		return nil
	})
}
