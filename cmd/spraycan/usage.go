package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/text"
)

// execute runs a command line. Whatever fails before a command starts is wrong usage.
func (a *app) execute(ctx context.Context, args []string) error {
	cobra.EnableCommandSorting = false
	root := a.rootCommand()
	started := false
	guard(root, &started)
	root.SetArgs(args)
	root.SetOut(a.out)
	command, err := root.ExecuteContextC(ctx)
	if err == nil || started {
		return err
	}
	lines := []string{strings.TrimSpace(err.Error()), "see `" + command.CommandPath() + " --help`"}
	if command.Use != command.Name() {
		lines = slices.Insert(lines, 1, "usage: "+command.UseLine())
	}
	return fault.Usage.Errorf("%s", strings.Join(lines, "\n"))
}

// guard adds the checks of usage that cobra lacks, and notes when a command has passed them all.
func guard(command *cobra.Command, started *bool) {
	if run := command.RunE; run != nil {
		command.RunE = func(command *cobra.Command, args []string) error {
			if err := refuseEmptyFlags(command.Flags()); err != nil {
				return err
			}
			*started = true
			return run(command, args)
		}
	} else if command.HasParent() {
		// Cobra would answer an unknown subcommand of a group with help and success.
		command.Args = refuseUnknownCommand
		command.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }
	}
	for _, child := range command.Commands() {
		guard(child, started)
	}
}

// refuseEmptyFlags keeps a script's unset variable from meaning the default: with --pub "$KEY" that
// would be no verification, and with --site "$DIR" another site.
func refuseEmptyFlags(flags *pflag.FlagSet) error {
	var problems []error
	flags.Visit(func(flag *pflag.Flag) {
		empty := flag.Value.Type() == "string" && flag.Value.String() == ""
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			empty = len(list.GetSlice()) == 0 || slices.Contains(list.GetSlice(), "")
		}
		if empty {
			problems = append(problems, fmt.Errorf("--%s is empty; give it a value, or leave it out", flag.Name))
		}
	})
	return errors.Join(problems...)
}

func refuseUnknownCommand(group *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, command := range group.Commands() {
		if !command.Hidden {
			names = append(names, command.Name())
		}
	}
	return fmt.Errorf("unknown command %q for %q%s", args[0], group.CommandPath(), text.DidYouMean(args[0], names))
}
