package main

import (
	"errors"

	"github.com/spf13/cobra"
)

func (a *app) pruneCommand() *cobra.Command {
	return &cobra.Command{Use: "prune", Hidden: true, RunE: func(*cobra.Command, []string) error { return errors.ErrUnsupported }}
}
