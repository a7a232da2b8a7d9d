package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/process"
	"github.com/spraycan/spraycan/internal/secret"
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
	command.AddCommand(a.accessAddCommand(), a.accessListCommand(), a.accessPasswordCommand(), a.accessRemoveCommand(), a.accessOffCommand())
	return command
}

func (a *app) accessAddCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "add NAME", Short: "Accept a login; the first closes the site", Args: cobra.ExactArgs(1),
		Example: `  spraycan access add nodes
  spraycan access add monitoring --password-file password.txt
  spraycan access add nodes-2 --for-nodes`,
	}
	file := command.Flags().String("password-file", "", "read the password from this `file`, or - for standard input (default a random one)")
	forNodes := command.Flags().Bool("for-nodes", false, "give nodes this login from the next deploy on, as the first one is")
	return onSite(command, func(_ context.Context, s *site.Site, args []string) (err error) {
		added := secret.Login{User: args[0], Password: rand.Text()}
		if *file != "" {
			if added.Password, err = secret.ReadPassword(*file, a.in); err != nil {
				return err
			}
		}
		if err := process.Shield(func() error { return s.AddAccount(added, *forNodes) }); err != nil {
			return err
		}
		fmt.Fprintln(a.out, "added", added.User)
		if s.NodesAccount() == added.User {
			a.log.Printf("nodes get this login at the next `spraycan deploy`; until then, those without a login cannot pull")
		}
		if s.PlainHTTP() {
			a.log.Warnf("the site has no TLS, so passwords cross the network in clear")
		}
		return nil
	})
}

func (a *app) accessListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List the logins", Example: "  spraycan access list", Args: cobra.NoArgs}
	asJSON := jsonFlag(command)
	return onSite(command, func(_ context.Context, s *site.Site, _ []string) error {
		if *asJSON {
			return printJSON(a.out, s.Accounts())
		}
		if len(s.Accounts()) == 0 {
			a.log.Printf("the site has no login, and is open to all")
			return nil
		}
		table := tabwriter.NewWriter(a.out, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "LOGIN\tADDED\tFOR NODES")
		for _, account := range s.Accounts() {
			fmt.Fprintf(table, "%s\t%s\t%t\n", account.Name, account.Added.Format(time.RFC3339), account.ForNodes)
		}
		return table.Flush()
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
	command := &cobra.Command{Use: "remove NAME", Short: "Refuse a login from now on", Example: "  spraycan access remove monitoring", Args: cobra.ExactArgs(1)}
	return onSite(command, func(_ context.Context, s *site.Site, args []string) error {
		if err := s.RemoveAccount(args[0]); err != nil {
			return err
		}
		fmt.Fprintln(a.out, "removed", args[0])
		return nil
	})
}

func (a *app) accessOffCommand() *cobra.Command {
	command := &cobra.Command{Use: "off", Short: "Remove every login, and open the site to all", Example: "  spraycan access off", Args: cobra.NoArgs}
	return onSite(command, func(_ context.Context, s *site.Site, _ []string) error {
		if err := s.RemoveAccounts(); err != nil {
			return err
		}
		fmt.Fprintln(a.out, "the site is open to all")
		return nil
	})
}
