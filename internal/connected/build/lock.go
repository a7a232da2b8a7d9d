package build

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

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
		lock, err = builder{proj}.resolve(ctx)
		return err
	})
	return lock, err
}

// resolve returns the lock for the spec as it is now. With an error, the lock holds what could be
// pinned, or is nil.
func (b builder) resolve(ctx context.Context) (*manifests.Lock, error) {
	spec := b.Spec
	if b.Earlier != nil && b.Earlier.Name != spec.Name {
		return nil, fault.Usage.Errorf("%s is the lock of %q, not of %q; give each spec its own directory, or remove the lock after a rename", b.LockPath, b.Earlier.Name, spec.Name)
	}
	lock := &manifests.Lock{
		Format: manifests.LockFormat, Name: spec.Name, Sequence: 1, Vars: spec.Vars, Nodes: spec.Nodes,
		Site: spec.Site, Policy: spec.Policy, Artifacts: []manifests.Artifact{},
	}
	if b.RebuildsOldLock() {
		lock.Waive = nil
	} else if lock.Waive == nil {
		lock.Waive = []manifests.Waiver{}
	}
	var tree fs.FS
	if spec.Kubespray != nil {
		source, files, err := b.Mirror.Source(ctx)
		if err != nil {
			return nil, err
		}
		lock.Artifacts, tree = append(lock.Artifacts, source), files
	}
	planned, err := plan.FromSource(ctx, b.Project, tree)
	if planned == nil {
		return nil, err
	}
	lock.Kubespray, lock.Addons = planned.Kubespray, planned.Addons
	if gaps := b.CheckGaps(planned.Gaps); gaps != nil {
		return nil, errors.Join(err, gaps)
	}
	err = errors.Join(err, b.Mirror.Lock(ctx, planned.Wants, lock))
	if gaps := b.CheckGaps(b.MirrorGaps.Take()); gaps != nil {
		return nil, errors.Join(err, gaps)
	}
	if err != nil {
		return lock, err
	}
	return b.number(lock)
}

// number gives a lock the present sequence number if it pins the same, and else the next.
func (b builder) number(lock *manifests.Lock) (*manifests.Lock, error) {
	if b.Earlier == nil {
		return lock, nil
	}
	lock.Sequence = b.Earlier.Sequence
	lock.Installer = b.Earlier.Installer
	unchanged := lock.Equal(b.Earlier)
	switch {
	case b.Locked && !unchanged:
		return nil, b.staleness(lock)
	case b.Locked: // The bundle gets the lock as its file has it, with that prose.
		*lock = *b.Earlier
	case unchanged: // A reason that spraycan now words otherwise is no cause to touch the file.
		lock.Artifacts = b.Earlier.Artifacts
	default:
		lock.Sequence++
	}
	return lock, nil
}

// staleness says how the present lock differs from the one that the spec calls for.
func (b builder) staleness(lock *manifests.Lock) error {
	var differences []error
	for _, old := range b.Earlier.Artifacts {
		i := slices.IndexFunc(lock.Artifacts, func(a manifests.Artifact) bool { return a.Kind == old.Kind && a.Ref == old.Ref })
		if i < 0 {
			differences = append(differences, fmt.Errorf("%s is in the lock, and no longer needed", old.Ref))
		} else if lock.Artifacts[i].Blob != old.Blob {
			differences = append(differences, fmt.Errorf("%s has changed since it was locked", old.Ref))
		}
	}
	if differences == nil {
		return fault.Usage.Errorf("the settings of the spec, an addon or an inventory have changed since the lock was written")
	}
	return errors.Join(append(differences, fault.Usage.Errorf("the lock is out of date; write it again with `spraycan lock`"))...)
}
