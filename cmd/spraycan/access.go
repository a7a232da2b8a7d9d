package main

import (
	"errors"

	"github.com/spf13/cobra"
)

func (a *app) accessCommand() *cobra.Command {
	return &cobra.Command{Use: "access", Hidden: true, RunE: func(*cobra.Command, []string) error { return errors.ErrUnsupported }}
}
