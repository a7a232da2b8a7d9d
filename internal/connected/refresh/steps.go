package refresh

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/connected/build"
	"github.com/spraycan/spraycan/internal/connected/project"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/process"
	"github.com/spraycan/spraycan/manifests"
)

// Trip is the difference between a site's bundle and a new one, with the upgrades that lead there.
type Trip struct {
	*manifests.Diff
	Steps []Step `json:"steps"`
}

// Step is one upgrade. Its bundle is a delta on the one before.
type Step struct {
	Bundle     string `json:"bundle"`
	Kubespray  string `json:"kubespray,omitempty"`
	Kubernetes string `json:"kubernetes,omitempty"`
	// Carry is as in a diff, and Size that of Files, which a dry run has none of.
	Carry int64    `json:"carry"`
	Size  int64    `json:"size,omitempty"`
	Files []string `json:"files,omitempty"`

	spec *manifests.Spec
	lock *manifests.Lock
}

// Steps is Run that also builds a bundle for each upgrade on the way, in the directory
// target.Output. The way starts at target.Since, or else at the present lock. If anything fails,
// there is no bundle, and the spec and the lock are as they were.
func Steps(ctx context.Context, proj *project.Project, changes Changes, target build.Target) (trip *Trip, err error) {
	defer func() { err = project.Outcome("no bundle was written, and "+untouched, err) }()
	b := refresher{proj}
	var key *bundle.Key
	if !changes.DryRun {
		key, err = bundle.LoadKey(target.Key)
		if err := errors.Join(err, checkDirectory(target.Output)); err != nil {
			return nil, fault.Usage.Wrap(err)
		}
	}
	from, err := b.start(target.Since)
	if err != nil {
		return nil, err
	}
	goal, err := b.revise(ctx, changes)
	if err != nil {
		return nil, err
	}
	specs, err := b.specsOnTheWay(ctx, from, goal)
	if err != nil {
		return nil, err
	}
	steps, err := b.pinSteps(ctx, from, specs, changes.takeUpdates())
	if err != nil {
		return nil, err
	}
	last := steps[len(steps)-1].lock
	trip = &Trip{Diff: manifests.Compare(from, last), Steps: steps}
	if trip.Empty() {
		trip.Steps = []Step{}
	}
	switch {
	case changes.DryRun:
		return trip, nil
	case trip.Empty():
		return trip, b.commit(goal, last)
	}
	return trip, b.buildSteps(ctx, goal, steps, target, key)
}

func checkDirectory(dir string) error {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return fmt.Errorf("-o %s is a file; with --steps, name a directory", dir)
	}
	return nil
}

// start returns the lock of the bundle that the site has.
func (b refresher) start(since string) (*manifests.Lock, error) {
	if b.Earlier == nil {
		return nil, fault.Usage.Errorf("--steps goes on from %s, which does not exist; put it back, or for a first bundle use `spraycan build`", b.LockPath)
	}
	if since == "" {
		return b.Earlier, nil
	}
	file, err := os.Open(bundle.Locate(since))
	if err != nil {
		return nil, fault.Usage.Errorf("--since: %w", err)
	}
	defer file.Close()
	from, err := build.ReadLock(file)
	switch {
	case err != nil:
		return nil, fault.Usage.Errorf("--since %s: %w; the steps start at the lock or bundle that the cluster runs", since, err)
	case from.Name == b.Earlier.Name && from.Sequence > b.Earlier.Sequence:
		return nil, fault.Usage.Errorf("--since %s has sequence %d, and %s only %d; get the present lock first", since, from.Sequence, b.LockPath, b.Earlier.Sequence)
	}
	return from, nil
}

// pinSteps locks every step before any is built, as that is where most failures show.
func (b refresher) pinSteps(ctx context.Context, from *manifests.Lock, specs []*manifests.Spec, update bool) (steps []Step, err error) {
	earlier := b.Earlier
	for i, spec := range specs {
		b.Log.Printf("locking step %d of %d", i+1, len(specs))
		builder, err := b.WithSpec(spec, earlier, update && i == 0)
		if err != nil {
			return nil, err
		}
		lock, err := build.Pin(ctx, builder)
		if err != nil && spec.Kubespray != nil {
			err = fmt.Errorf("step %d, on kubespray %s: %w", i+1, spec.Kubespray.Version, err)
		}
		if err != nil {
			return nil, err
		}
		diff := manifests.Compare(from, lock)
		steps = append(steps, Step{
			Bundle: diff.To, Kubespray: lock.Kubespray, Kubernetes: strings.Join(lock.KubeVersions(), ", "),
			Carry: diff.Carry, spec: spec, lock: lock,
		})
		from, earlier = lock, lock
	}
	return steps, nil
}

// buildSteps fills in each step's files. They get their names only once the lock has their
// sequence numbers, so that no number is given out twice.
func (b refresher) buildSteps(ctx context.Context, goal revision, steps []Step, target build.Target, key *bundle.Key) error {
	dir := target.Output
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	staging, remove, err := fileio.Scratch(dir, ".steps-")
	if err != nil {
		return err
	}
	defer remove()
	if target.Since == "" {
		target.Since = b.LockPath
	}
	var last *manifests.Lock
	for i, step := range steps {
		b.Log.Printf("building step %d of %d", i+1, len(steps))
		builder, err := b.WithSpec(step.spec, step.lock, false)
		if err != nil {
			return err
		}
		builder.LockPath = filepath.Join(staging, manifests.LockFile)
		target.Output = filepath.Join(staging, strings.ReplaceAll(step.Bundle, "/", "-")+".tar")
		built, err := build.BundleWithKey(ctx, builder, target, key)
		if err != nil {
			return fmt.Errorf("step %d: %w", i+1, err)
		}
		if built.Manifest.ID() != step.Bundle {
			return errors.New("an inventory, addon or source was changed meanwhile; run the command again")
		}
		for _, file := range built.Files {
			file = filepath.Join(dir, filepath.Base(file))
			if _, err := os.Lstat(file); err == nil {
				return fault.Usage.Errorf("%s exists; remove it, or name another directory", file)
			}
			steps[i].Files = append(steps[i].Files, file)
		}
		steps[i].Size, last, target.Since = built.Size, built.Manifest.Lock, built.Files[0]
	}
	return process.Shield(func() (err error) {
		if err := b.writeBoth(goal, last); err != nil {
			return err
		}
		for _, step := range steps {
			for _, file := range step.Files {
				err = errors.Join(err, os.Rename(filepath.Join(staging, filepath.Base(file)), file))
			}
		}
		return errors.Join(err, fileio.SyncDir(dir))
	})
}
