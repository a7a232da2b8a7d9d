package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/deploy"
	"github.com/spraycan/spraycan/internal/environment"
	"github.com/spraycan/spraycan/internal/site"
)

// onEnvironment makes a command whose first argument names an environment.
func onEnvironment(command *cobra.Command, run func(ctx context.Context, env *environment.Environment, rest []string) error) *cobra.Command {
	return onSite(command, func(ctx context.Context, s *site.Site, args []string) error {
		env, err := environment.Open(s, args[0])
		if err != nil {
			return err
		}
		return run(ctx, env, args[1:])
	})
}

func (a *app) console() deploy.Console { return deploy.Console{In: a.in, Out: a.out, Err: os.Stderr} }

func (a *app) envCommand() *cobra.Command {
	command := &cobra.Command{Use: "env", Short: "Keep named clusters, each with its inventory, bundle and credentials"}
	command.AddCommand(a.envCreateCommand())
	return command
}

func (a *app) envCreateCommand() *cobra.Command {
	command := &cobra.Command{Use: "create NAME", Short: "Make an environment", Args: cobra.ExactArgs(1)}
	var source deploy.Source
	command.Flags().StringArrayVarP(&source.Inventories, "inventory", "i", nil, "an inventory")
	bundle := command.Flags().String("bundle", "", "the installed bundle")
	return onSite(command, func(ctx context.Context, s *site.Site, args []string) error {
		_, err := deploy.Create(ctx, s, args[0], *bundle, source, a.console())
		return err
	})
}
