package build

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/spraycan/spraycan/internal/connected/plan"
	"github.com/spraycan/spraycan/internal/connected/project"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/manifests"
)

// Lock pins the plan and writes the lock. What the present lock pins does not move.
func Lock(ctx context.Context, proj *project.Project) (*manifests.Lock, error) {
	lock, err := Pin(ctx, proj)
	if err != nil {
		return nil, project.Outcome("the lock is unchanged", err)
	}
	return lock, proj.SaveLock(lock)
}

// Pin returns the lock, and does not write it.
func Pin(ctx context.Context, proj *project.Project) (lock *manifests.Lock, err error) {
	err = proj.RetryOnCacheDamage(func() error {
		lock, err = resolve(ctx, proj)
		return err
	})
	return lock, err
}

// resolve returns the lock for the spec as it is now. With an error, the lock holds what could be
// pinned, or is nil.
func resolve(ctx context.Context, proj *project.Project) (*manifests.Lock, error) {
	if proj.Earlier != nil && proj.Earlier.Name != proj.Spec.Name {
		return nil, fault.Usage.Errorf("%s; give each spec its own directory, or remove the lock after a rename",
			otherName(proj))
	}
	lock, planned, planErr := planLock(ctx, proj)
	if planned == nil {
		return nil, planErr
	}
	if gaps := proj.CheckGaps(planned.Gaps); gaps != nil {
		return nil, errors.Join(planErr, gaps)
	}
	err := errors.Join(planErr, proj.Mirror.Lock(ctx, planned.Wants, lock))
	if gaps := proj.CheckGaps(proj.MirrorGaps.Take()); gaps != nil {
		return nil, errors.Join(err, gaps)
	}
	if err != nil {
		return lock, err
	}
	return setSequence(proj, lock)
}

func otherName(proj *project.Project) string {
	return fmt.Sprintf("%s is the lock of %q, not of %q", proj.LockPath, proj.Earlier.Name, proj.Spec.Name)
}

// planLock makes the plan, and a lock that has the spec's settings, kubespray and the addons.
// As with [plan.FromSource], there may be both a plan and an error.
func planLock(ctx context.Context, proj *project.Project) (*manifests.Lock, *plan.Plan, error) {
	spec := proj.Spec
	lock := &manifests.Lock{
		Format:    manifests.LockFormat,
		Name:      spec.Name,
		Sequence:  1,
		Planner:   manifests.PlannerVersion,
		Vars:      spec.Vars,
		Nodes:     spec.Nodes,
		Site:      spec.Site,
		Policy:    spec.Policy,
		Artifacts: []manifests.Artifact{},
	}
	// Only a lock that predates gaps has no list of waivers.
	if proj.RebuildsOldLock() {
		lock.Waive = nil
	} else if lock.Waive == nil {
		lock.Waive = []manifests.Waiver{}
	}
	var tree fs.FS
	if spec.Kubespray != nil {
		source, files, err := proj.Mirror.Source(ctx)
		if err != nil {
			return nil, nil, err
		}
		lock.Artifacts = append(lock.Artifacts, source)
		tree = files
	}
	planned, err := plan.FromSource(ctx, proj, tree)
	if planned == nil {
		return nil, nil, err
	}
	lock.Kubespray = planned.Kubespray
	lock.Addons = planned.Addons
	return lock, planned, err
}

// setSequence gives a lock the present sequence number if it pins the same, and else the next.
func setSequence(proj *project.Project, lock *manifests.Lock) (*manifests.Lock, error) {
	earlier := proj.Earlier
	if earlier == nil {
		return lock, nil
	}
	lock.Sequence = earlier.Sequence
	lock.Installer = earlier.Installer
	keepLicenses(earlier, lock)
	unchanged := lock.Equal(earlier)
	switch {
	case proj.Locked && !unchanged:
		return nil, outOfDate(earlier, lock)
	case proj.Locked: // The bundle gets the lock exactly as its file has it.
		*lock = *earlier
	case unchanged: // A reason that this spraycan words differently is no cause to touch the file.
		lock.Artifacts = earlier.Artifacts
		lock.Planner = earlier.Planner
	default:
		lock.Sequence++
	}
	return lock, nil
}

// outOfDate says how the earlier lock differs from the one that the spec calls for.
func outOfDate(earlier, lock *manifests.Lock) error {
	var differences []error
	for _, difference := range changedArtifacts(earlier, lock, nil) {
		differences = append(differences, errors.New(difference.What))
	}
	if differences == nil {
		return fault.Usage.Errorf(
			"the settings of the spec, an addon or an inventory have changed since the lock was written")
	}
	advice := fault.Usage.Errorf("the lock is out of date; write it again with `spraycan lock`")
	return errors.Join(append(differences, advice)...)
}
