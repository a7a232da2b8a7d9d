package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/cluster/workdir"
	"github.com/spraycan/spraycan/internal/site"
)

func (a *app) overridesCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "overrides -i INVENTORY",
		Short: "Print the Ansible vars that point kubespray at the site",
		Long: `Prints the Ansible vars that point kubespray at the site, to pass with -e. They build on the
inventory, which is not changed, so make them again whenever it changes.

With --dir they go to overrides.yml in that directory, beside the bundle's kubespray and nodes.yml,
the playbook that gives nodes the site's CA and packages. The commands to run are printed instead.

If kubespray would fetch anything from outside, or anything that the bundle lacks, each is named
and the exit code is 4.

The site notes that the bundle is in use, and prune keeps it until "prune --release" names it.`,
		Example: `  spraycan overrides -i inventory/prod --dir run
  spraycan overrides -i inventory/prod --bundle prod/2 > overrides.yml`,
		Args: cobra.NoArgs,

		Annotations: traits(safeToKill, readsInventory),
	}
	byHand := workdir.ByHand{Vault: a.vault}
	flags := command.Flags()
	flags.StringArrayVarP(&byHand.Inventories, "inventory", "i", nil,
		"an inventory `file or directory`; repeat it to read several together")
	flags.StringVar(&byHand.Bundle, "bundle", "",
		"the installed bundle, as `NAME[/SEQUENCE]` (default the one installed last)")
	flags.StringVar(&byHand.Dir, "dir", "", "write the vars, kubespray and the node role into this `directory`")
	flags.BoolVar(&byHand.Untracked, "untracked", false, "do not have the site keep the bundle for this cluster")
	_ = command.MarkFlagRequired("inventory") // The flag exists.
	endpointFlags(command, &byHand.Endpoints)
	return onSite(command, func(_ context.Context, s *site.Site, _ []string) error {
		return byHand.Deliver(s, a.in, a.out, a.log)
	})
}
