package build

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/manifests"
)

// Lock pins the plan and writes the lock. What the present lock pins does not move.
func (b *Builder) Lock(ctx context.Context) (*manifests.Lock, error) {
	lock, err := b.pin(ctx)
	if err != nil {
		return nil, summarize(err, "the lock is unchanged")
	}
	return lock, b.save(lock)
}

// pin returns the lock, and does not write it.
func (b *Builder) pin(ctx context.Context) (lock *manifests.Lock, err error) {
	err = b.healing(func() error {
		lock, err = b.resolve(ctx)
		return err
	})
	return lock, err
}

// resolve returns the lock for the spec as it is now. With an error, the lock holds what could be
// pinned, or is nil.
func (b *Builder) resolve(ctx context.Context) (*manifests.Lock, error) {
	spec := b.spec
	if b.earlier != nil && b.earlier.Name != spec.Name {
		return nil, fault.Usage.Errorf("%s is the lock of %q, not of %q; give each spec its own directory, or remove the lock after a rename", b.LockPath(), b.earlier.Name, spec.Name)
	}
	lock := &manifests.Lock{
		Format: manifests.LockFormat, Name: spec.Name, Sequence: 1, Vars: spec.Vars, Nodes: spec.Nodes,
		Site: spec.Site, Policy: spec.Policy, Artifacts: []manifests.Artifact{},
	}
	if b.rebuildsOldLock() {
		lock.Waive = nil
	} else if lock.Waive == nil {
		lock.Waive = []manifests.Waiver{}
	}
	var tree fs.FS
	if spec.Kubespray != nil {
		source, files, err := b.mirror.Source(ctx)
		if err != nil {
			return nil, err
		}
		lock.Artifacts, tree = append(lock.Artifacts, source), files
	}
	plan, err := b.plan(ctx, tree)
	if plan == nil {
		return nil, err
	}
	lock.Kubespray, lock.Addons = plan.Kubespray, plan.addons
	if gaps := b.stopAt(plan.Gaps); gaps != nil {
		return nil, errors.Join(err, gaps)
	}
	err = errors.Join(err, b.mirror.Lock(ctx, plan.wants, lock))
	if gaps := b.stopAt(b.gaps.Take()); gaps != nil {
		return nil, errors.Join(err, gaps)
	}
	if err != nil {
		return lock, err
	}
	return b.number(lock)
}

// number gives a lock the present sequence number if it pins the same, and else the next.
func (b *Builder) number(lock *manifests.Lock) (*manifests.Lock, error) {
	if b.earlier == nil {
		return lock, nil
	}
	lock.Sequence = b.earlier.Sequence
	lock.Installer = b.earlier.Installer
	unchanged := lock.Equal(b.earlier)
	switch {
	case b.locked && !unchanged:
		return nil, b.staleness(lock)
	case b.locked: // The bundle gets the lock as its file has it, with that prose.
		*lock = *b.earlier
	case unchanged: // A reason that spraycan now words otherwise is no cause to touch the file.
		lock.Artifacts = b.earlier.Artifacts
	default:
		lock.Sequence++
	}
	return lock, nil
}

// staleness says how the present lock differs from the one that the spec calls for.
func (b *Builder) staleness(lock *manifests.Lock) error {
	var differences []error
	for _, old := range b.earlier.Artifacts {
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

func (b *Builder) save(lock *manifests.Lock) error {
	if b.locked || b.earlier != nil && lock.SameText(b.earlier) {
		return nil
	}
	return fileio.WriteAtomic(b.LockPath(), 0o644, lock.Write)
}
