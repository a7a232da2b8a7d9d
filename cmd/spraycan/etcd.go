package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/spraycan/spraycan/internal/cluster/deploy"
	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/cluster/etcd"
)

func (a *app) etcdCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "etcd",
		Short:   "Save a cluster's objects, and bring them back",
		Example: "  spraycan etcd backup prod -o prod.db\n  spraycan etcd restore prod prod.db",
	}
	command.AddCommand(a.etcdBackupCommand(), a.etcdRestoreCommand())
	return command
}

func (a *app) etcdBackupCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "backup ENV [-- ANSIBLE ARGS]",
		Short: "Save a snapshot of a cluster's etcd",
		Long: `Takes a snapshot from the first member of etcd that has a quorum, checks it, and prints its path.
The cluster keeps running. A snapshot holds every Secret, so only you can read the file.`,
		Example: `  spraycan etcd backup prod
  spraycan etcd backup prod -o /backup/prod.db`,
		Args: nameThenDash,

		Annotations: traits(readsInventory),
	}
	asJSON := jsonFlag(command)
	output := command.Flags().StringP("output", "o", "",
		"the new `file` (default the time, in the environment's snapshots directory)")
	dryRun := command.Flags().Bool("dry-run", false, "look at etcd and print the steps, and save nothing")
	return onEnvironment(command, func(ctx context.Context, env *environment.Environment, rest []string) error {
		job := deploy.Job{Action: "etcd-backup", AnsibleArgs: rest, DryRun: *dryRun}
		return deploy.Do(ctx, env, job, a.consoleBesideResult(), func(ctx context.Context, s *deploy.Session) error {
			snapshot, err := etcd.Backup(ctx, s, *output)
			switch {
			case snapshot == nil:
				return err
			case *asJSON:
				return printJSON(a.out, snapshot)
			}
			_, err = fmt.Fprintln(a.out, snapshot.Path)
			return err
		})
	})
}

func (a *app) etcdRestoreCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "restore ENV FILE [-- ANSIBLE ARGS]",
		Short: "Take a cluster's objects back to a snapshot",
		Long: `Checks that the snapshot is whole and of this cluster, asks, and saves the present data as another
snapshot. Then it stops the control plane, gives every member of etcd the snapshot's data, and starts
all again. etcd need not be running. Volumes, and the version of Kubernetes, stay as they are.

If a host fails before every member has the new data, or at Ctrl-C, the old data is put back.
A damaged snapshot exits 3, and one of another cluster 2. Neither changes anything.`,
		Example: `  spraycan etcd restore prod /backup/prod.db --dry-run
  spraycan etcd restore prod /backup/prod.db`,
		Args: func(command *cobra.Command, args []string) error {
			if own, _ := splitAtDash(command, args); len(own) != 2 {
				return errors.New("name one environment and one snapshot, and put all that is to be passed on after --")
			}
			return nil
		},

		Annotations: traits(readsInventory),
	}
	job := deploy.Job{Action: "etcd-restore"}
	flags := command.Flags()
	flags.BoolVar(&job.DryRun, "dry-run", false, "check the snapshot and the hosts, print the steps, and change nothing")
	flags.BoolVarP(&job.Confirmed, "yes", "y", false, "do not ask first")
	anyCluster := flags.Bool("force-cluster", false, "accept a snapshot of another cluster, whose place this one takes")
	return onEnvironment(command, func(ctx context.Context, env *environment.Environment, rest []string) error {
		job.AnsibleArgs = rest[1:]
		return deploy.Do(ctx, env, job, a.console(), func(ctx context.Context, s *deploy.Session) error {
			return etcd.Restore(ctx, s, rest[0], *anyCluster)
		})
	})
}

// snapshotFirst gives a command the flag for the work that it returns.
func snapshotFirst(command *cobra.Command) deploy.Work {
	command.Long += "\n\nBefore any node changes, it saves a snapshot of etcd among the environment's snapshots."
	skip := command.Flags().Bool("skip-snapshot", false, "do not save a snapshot of etcd first")
	return func(ctx context.Context, s *deploy.Session) error {
		if *skip {
			return nil
		}
		return etcd.BeforeUpgrade(ctx, s)
	}
}
