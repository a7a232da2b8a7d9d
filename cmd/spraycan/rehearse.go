package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/connected/project"
	"github.com/spraycan/spraycan/internal/rehearsal"
)

func (a *app) rehearseCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "rehearse BUNDLE [DELTA...] -i INVENTORY --pub FILE [-- ANSIBLE ARGS]",
		Short: "Deploy a bundle in containers with no way out, and tell what it lacks",
		Long: `Installs the bundle in a throwaway site, boots a container for each kind of host in the inventory,
and runs deploy, the addons and smoke. Then a node pulls every image that a pod or workload names.
It needs Linux and root. No container can reach the real hosts, or has this host's root.

It exits 4 if anything was asked for that the bundle lacks, or of a host outside the air gap. The
verdict names the task or pod that asked, and the lines to add to the spec. It exits 5 if a step
fails for another cause. It also lists what it changed for containers, and so did not show.`,
		Example: `  sudo spraycan rehearse prod.tar -i inventory/prod --pub spraycan.pub
  sudo spraycan rehearse prod.tar -i inventory/prod --pub spraycan.pub --until downloads
  sudo spraycan rehearse prod.tar prod-2.tar -i inventory/prod --pub spraycan.pub --hosts gpu1 --keep`,
		Args: func(command *cobra.Command, args []string) error {
			if bundles, _ := splitAtDash(command, args); len(bundles) == 0 {
				return errors.New("name a bundle's file")
			}
			return nil
		},

		Annotations: traits(readsInventory),
	}
	options := rehearsal.Options{Log: a.log, Vault: a.vault}
	flags := command.Flags()
	flags.StringArrayVarP(&options.Inventories, "inventory", "i", nil,
		"an inventory `file or directory`; repeat it to read several together")
	flags.StringVar(&options.Pub, "pub", "", "the public key's `file`")
	flags.StringArrayVar(&options.Hosts, "hosts", nil,
		"boot the hosts of this Ansible `pattern`, and what a cluster needs beside them (default one of each kind)")
	flags.StringArrayVar(&options.Images, "image", nil,
		"make the machines from `[OS=]IMAGE`: a reference, an image archive or a root's tar (default the OS's own)")
	flags.StringVar(&options.Until, "until", "", "stop after the `phase` \"downloads\"")
	flags.BoolVar(&options.Keep, "keep", false, "keep the machines running after the verdict, until Ctrl-C")
	cache := flags.String("cache", "",
		"the `directory` for roots and machines (default: spraycan in your cache directory)")
	asJSON := jsonFlag(command)
	_ = command.MarkFlagRequired("inventory") // The flags exist.
	_ = command.MarkFlagRequired("pub")
	options.Report = func(verdict *rehearsal.Verdict) error {
		if *asJSON {
			return printJSON(a.out, verdict)
		}
		return verdict.Print(a.out)
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		store, err := project.OpenCache(*cache)
		if err != nil {
			return err
		}
		options.CacheDir = store.Dir()
		options.Bundles, options.AnsibleArgs = splitAtDash(command, args)
		return rehearsal.Run(command.Context(), options)
	}
	return command
}
