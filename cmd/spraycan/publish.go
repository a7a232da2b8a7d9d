package main

import (
	"errors"

	"github.com/spf13/cobra"
)

func (a *app) publishCommand() *cobra.Command {
	return &cobra.Command{Use: "publish", Hidden: true, RunE: func(*cobra.Command, []string) error { return errors.ErrUnsupported }}
}
