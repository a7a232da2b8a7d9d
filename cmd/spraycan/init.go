package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/connected/setup"
	"github.com/spraycan/spraycan/manifests"
)

func (a *app) initCommand() *cobra.Command {
	var path string
	var draft setup.Draft
	command := &cobra.Command{
		Use:   "init",
		Short: "Write a commented spec",
		Example: `  spraycan init --kubespray v2.31.0 -i inventory/prod --os ubuntu-24.04
  spraycan init --name edge -i hosts.yml --os debian-12 --os debian-12/arm64`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if err := setup.Init(path, draft, a.log); err != nil {
				return err
			}
			_, err := fmt.Fprintf(a.out, "wrote %s; `spraycan plan` lists what it needs\n", path)
			return err
		},
	}
	flags := command.Flags()
	flags.StringVarP(&path, "file", "f", manifests.SpecFile, "the `spec` to write")
	flags.StringVar(&draft.Name, "name", "prod", "the bundle's `name`")
	flags.StringVar(&draft.Kubespray, "kubespray", setup.DefaultKubespray,
		"a `tag` or commit, or a directory, tarball or git URL")
	flags.StringArrayVarP(&draft.Inventories, "inventory", "i", nil,
		"a cluster's inventory, as a file or directory `path` (repeatable)")
	flags.StringSliceVar(&draft.Systems, "os", nil,
		"the nodes' `system`, such as ubuntu-24.04 or rocky-9/arm64, "+
			"or none to carry no packages (required; repeatable)")
	return command
}
