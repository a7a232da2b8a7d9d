package main

import (
	"errors"

	"github.com/spf13/cobra"
)

func (a *app) refreshCommand() *cobra.Command {
	return &cobra.Command{Use: "refresh", Hidden: true, RunE: func(*cobra.Command, []string) error { return errors.ErrUnsupported }}
}
