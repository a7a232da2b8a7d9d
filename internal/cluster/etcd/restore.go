package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/cluster/deploy"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/kubespray/upkeep"
	"github.com/spraycan/spraycan/internal/text"
)

// revisionMargin takes the revision past any that a client has seen. It is a week of 1,500 writes a second.
const revisionMargin = 1_000_000_000

// restoration is one restore in progress.
type restoration struct {
	*deploy.Session
	id       string
	hosts    upkeep.Hosts
	snapshot *Snapshot
	survey   *survey
}

// Restore gives every member of etcd the data of a snapshot, and restarts the control plane and the kubelets.
// Until every member has the new data, a failure or a signal leaves the cluster running with its old data.
// anyCluster accepts the snapshot of another cluster.
func Restore(ctx context.Context, s *deploy.Session, path string, anyCluster bool) error {
	r := &restoration{Session: s, id: time.Now().UTC().Format("20060102T150405Z")}
	if err := r.check(ctx, path, anyCluster); err != nil {
		return fmt.Errorf("%w\nnothing has changed", err)
	}
	if err := r.confirm(ctx); err != nil {
		return err
	}
	present, err := r.savePresent(ctx)
	if err != nil {
		return fmt.Errorf("%w\nnothing has changed", err)
	}
	if err := r.swap(ctx); err != nil {
		return err
	}
	if err := r.start(ctx); err != nil {
		s.Log().Printf("Every member has the snapshot's data, and the cluster is not up yet. %s\n"+
			"See `spraycan smoke %s`, or run the restore again.", r.whereOldDataIs(), s.Env().Name)
		return err
	}
	return r.finish(ctx, present)
}

func (r *restoration) check(ctx context.Context, path string, anyCluster bool) error {
	chosen, err := r.Hosts()
	if err != nil {
		return err
	}
	if len(chosen) != len(r.Cluster().Hosts()) {
		return fault.Usage.Errorf("a restore takes no --limit, as every member has to get the same data")
	}
	r.hosts = upkeep.Sort(chosen)
	path, err = filepath.Abs(path)
	if err != nil {
		return err
	}
	r.snapshot, err = Open(ctx, path)
	if err != nil {
		return err
	}
	r.survey, err = takeSurvey(ctx, r.Session, r.hosts)
	if err != nil {
		return err
	}
	if err := r.survey.checkMembers(r.hosts.Etcd); err != nil {
		return err
	}
	if err := r.survey.checkSameCluster(r.snapshot); err != nil && !anyCluster {
		return fault.Usage.Errorf("%s is not a snapshot of %s: %w\n"+
			"if the cluster was deployed anew to take the place of the snapshot's, pass --force-cluster",
			path, r.Env().Name, err)
	}
	return nil
}

func (r *restoration) confirm(ctx context.Context) error {
	warning := fmt.Sprintf("This takes %s back to revision %d, of Kubernetes %s, in %s.\n"+
		"Every later change to its objects is undone, and its API stops meanwhile.",
		r.Env().Name, r.snapshot.Revision, cmp.Or(r.snapshot.Kubernetes, "of an unknown version"), r.snapshot.Path)
	if strangers := r.survey.strangers(); len(strangers) > 0 {
		r.Log().Warnf("these members of etcd are not in the inventory, and will be members no more: %s; "+
			"if one still runs, stop it first, or an API server may read its old data",
			text.Printable(strings.Join(strangers, ", ")))
	}
	if r.DryRun() {
		r.Log().Printf("%s", warning)
	}
	return r.Confirm(ctx, warning)
}

// savePresent takes the snapshot that undoes the restore. It returns nil if etcd is past giving one.
func (r *restoration) savePresent(ctx context.Context) (*Snapshot, error) {
	member, why := r.survey.healthyMember()
	if why != nil {
		r.Log().Printf("the present data cannot be saved as a snapshot, so it will stay on the hosts: %v", why)
		return nil, nil
	}
	present, err := save(ctx, r.Session, member, defaultPath(r.Session, "-before-restore"))
	if err != nil && ctx.Err() == nil {
		r.Log().Warnf("the present data could not be saved as a snapshot, so it will stay on the hosts: %v", err)
		return nil, nil
	}
	return present, err
}

// swap leaves every member stopped with the new data, or else running with the old.
func (r *restoration) swap(ctx context.Context) error {
	err := r.Play(ctx, deploy.Play{
		Purpose: "stopping the control plane and etcd, and replacing etcd's data",
		Files:   upkeep.Files(), Playbook: upkeep.RestorePlaybook, Hosts: r.hosts.Core(),
		Vars: upkeep.Restore{
			ID: r.id, Snapshot: r.snapshot.Path, Members: r.survey.members, InitialCluster: r.survey.initialCluster(),
			Revisions: max(0, r.survey.revision()-r.snapshot.Revision) + revisionMargin,
		},
	})
	if err == nil {
		return nil
	}
	undoErr := r.step(context.WithoutCancel(ctx), "putting the old data back, and starting the control plane",
		r.hosts.Core(), "undo", r.id)
	if undoErr != nil {
		r.Log().Printf("The restore has stopped halfway, and could not be undone everywhere:\n%v\n%s\n"+
			"Run it again once every host answers.", undoErr, r.whereOldDataIs())
		return err
	}
	r.Log().Printf("The restore has not been made. The cluster has its old data, and all that was stopped is started.")
	return err
}

func (r *restoration) start(ctx context.Context) error {
	start := func() error {
		return r.step(context.WithoutCancel(ctx), "starting etcd and the control plane", r.hosts.Core(), "start", r.id)
	}
	err := start()
	if err != nil && ctx.Err() != nil { // The signal has reached Ansible too.
		err = start()
	}
	if err != nil {
		return err
	}
	return r.step(ctx, "waiting for etcd and the control plane", r.hosts.Core(), "wait")
}

// finish does what the cluster can do without.
func (r *restoration) finish(ctx context.Context, present *Snapshot) error {
	// Before 3.5.10 etcd cannot raise its revision, and so a kubelet would not see that the data has changed.
	err := r.step(ctx, "restarting the workers' kubelets", r.hosts.Workers(), "restart_kubelet")
	if err != nil {
		r.Log().Warnf("restart these kubelets yourself, or they may go by the old data: %v", err)
	}
	if r.DryRun() {
		return nil
	}
	if present == nil {
		r.Log().Printf("%s It holds every Secret; delete it when you are content.", r.whereOldDataIs())
		return ctx.Err()
	}
	err = r.step(ctx, "deleting the old data from the hosts", r.survey.members, "forget", r.id)
	if err != nil {
		r.Log().Warnf("%v\n%s", err, r.whereOldDataIs())
	}
	r.Log().Printf("To undo this: spraycan etcd restore %s %s", r.Env().Name, present.Path)
	return ctx.Err()
}

func (r *restoration) whereOldDataIs() string {
	return fmt.Sprintf("A member's old data is in spraycan-before-%s, in etcd's data directory.", r.id)
}

// step runs a step of etcd.sh on each of the hosts, whatever becomes of the others.
func (r *restoration) step(ctx context.Context, purpose string, hosts []string, words ...string) error {
	if len(hosts) == 0 {
		return nil
	}
	answers, err := deploy.Ask[upkeep.Answer](ctx, r.Session, stepPlay(purpose, hosts, words...))
	if err != nil || r.DryRun() {
		return err
	}
	if err := upkeep.Failures(answers, hosts); err != nil {
		return errors.Join(fault.Playbook.Errorf("%s has failed", purpose), err)
	}
	return nil
}
