package refresh

import (
	"cmp"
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

// Route is the difference between a site's bundle and a new one, with the upgrades that lead there.
type Route struct {
	*manifests.Diff
	Steps []Step `json:"steps"`
}

// Step is one upgrade. Its bundle is a delta on the one before.
type Step struct {
	Bundle     string `json:"bundle"`
	Kubespray  string `json:"kubespray,omitempty"`
	Kubernetes string `json:"kubernetes,omitempty"`
	// Carry is as in a diff. Size is that of Files. A dry run has neither Size nor Files.
	Carry int64    `json:"carry"`
	Size  int64    `json:"size,omitempty"`
	Files []string `json:"files,omitempty"`

	spec *manifests.Spec
	lock *manifests.Lock
}

// Steps is Run that also builds a bundle for each upgrade on the way, in the directory
// target.Output. The way starts at target.Since, or else at the present lock. If anything fails,
// there is no bundle, and the spec and the lock are as they were.
func Steps(ctx context.Context, proj *project.Project, changes Changes, target build.Target) (*Route, error) {
	route, err := refresher{proj}.steps(ctx, changes, target)
	return route, project.Outcome("no bundle was written, and "+untouched, err)
}

func (r refresher) steps(ctx context.Context, changes Changes, target build.Target) (*Route, error) {
	var key *bundle.Key
	if !changes.DryRun {
		var keyErr error
		key, keyErr = target.LoadKey()
		if err := errors.Join(keyErr, checkDirectory(target.Output)); err != nil {
			return nil, fault.Usage.Wrap(err)
		}
	}
	from, err := r.startingLock(target.Since)
	if err != nil {
		return nil, err
	}
	goal, err := r.revise(ctx, changes)
	if err != nil {
		return nil, err
	}
	specs, err := r.specsOnTheWay(ctx, from, goal)
	if err != nil {
		return nil, err
	}
	steps, err := r.pinSteps(ctx, from, specs, changes)
	if err != nil {
		return nil, err
	}
	last := steps[len(steps)-1].lock
	route := &Route{Diff: manifests.Compare(from, last), Steps: steps}
	if route.Empty() {
		route.Steps = []Step{}
	}
	switch {
	case changes.DryRun:
		return route, nil
	case route.Empty():
		return route, r.commit(goal, last)
	}
	return route, r.buildSteps(ctx, goal, steps, target, key)
}

func checkDirectory(dir string) error {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return fmt.Errorf("-o %s is a file; with --steps, name a directory", dir)
	}
	return nil
}

// startingLock returns the lock of the bundle that the site has: that of since, or else the present one.
func (r refresher) startingLock(since string) (*manifests.Lock, error) {
	if r.Earlier == nil {
		return nil, fault.Usage.Errorf("--steps goes on from %s, which does not exist; "+
			"put it back, or for a first bundle use `spraycan build`", r.LockPath)
	}
	if since == "" {
		return r.Earlier, nil
	}
	file, err := os.Open(bundle.Locate(since))
	if err != nil {
		return nil, fault.Usage.Errorf("--since: %w", err)
	}
	defer file.Close()
	from, err := bundle.ReadLock(file)
	if err != nil {
		return nil, fault.Usage.Errorf("--since %s: %w; the steps start at the lock or bundle that the cluster runs",
			since, err)
	}
	if from.Name == r.Earlier.Name && from.Sequence > r.Earlier.Sequence {
		return nil, fault.Usage.Errorf("--since %s has sequence %d, and %s only %d; get the present lock first",
			since, from.Sequence, r.LockPath, r.Earlier.Sequence)
	}
	return from, nil
}

// pinSteps locks every step before any is built, as that is where most failures show.
func (r refresher) pinSteps(
	ctx context.Context, from *manifests.Lock, specs []*manifests.Spec, changes Changes,
) ([]Step, error) {
	var steps []Step
	earlier := r.Earlier
	for i, spec := range specs {
		r.Log.Printf("locking step %d of %d", i+1, len(specs))
		proj, err := r.WithSpec(spec, earlier, i == 0 && changes.takeUpdates())
		if err != nil {
			return nil, err
		}
		lock, err := build.Pin(ctx, proj)
		if err != nil && spec.Kubespray != nil {
			err = fmt.Errorf("step %d, on kubespray %s: %w", i+1, spec.Kubespray.Version, err)
		}
		if err != nil {
			return nil, err
		}
		diff := manifests.Compare(from, lock)
		steps = append(steps, Step{
			Bundle:     diff.To,
			Kubespray:  lock.Kubespray,
			Kubernetes: strings.Join(lock.KubeVersions(), ", "),
			Carry:      diff.Carry,
			spec:       spec,
			lock:       lock,
		})
		from = lock
		earlier = lock
	}
	return steps, nil
}

// buildSteps builds each step's bundle in a hidden directory. The bundles get their names only once
// the lock has their sequence numbers, so that no number is given out twice.
func (r refresher) buildSteps(
	ctx context.Context, goal revision, steps []Step, target build.Target, key *bundle.Key,
) error {
	dir := target.Output
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	staging, remove, err := fileio.Scratch(dir, ".steps-")
	if err != nil {
		return err
	}
	defer remove()
	target.Since = cmp.Or(target.Since, r.LockPath)
	var last *manifests.Lock
	for i, step := range steps {
		r.Log.Printf("building step %d of %d", i+1, len(steps))
		proj, err := r.WithSpec(step.spec, step.lock, false)
		if err != nil {
			return err
		}
		proj.LockPath = filepath.Join(staging, manifests.LockFile)
		target.Output = filepath.Join(staging, strings.ReplaceAll(step.Bundle, "/", "-")+".tar")
		built, err := build.BundleWithKey(ctx, proj, target, key)
		if err != nil {
			return fmt.Errorf("step %d: %w", i+1, err)
		}
		if err := steps[i].record(built, dir); err != nil {
			return err
		}
		last = built.Manifest.Lock
		target.Since = built.Files[0]
	}
	return process.Shield(func() error {
		if err := r.writeSpecAndLock(goal, last); err != nil {
			return err
		}
		return moveBundles(steps, staging, dir)
	})
}

// record notes the size of the step's bundle, and the names that its files will have in dir.
func (s *Step) record(built *build.Built, dir string) error {
	if built.Manifest.ID() != s.Bundle {
		return errors.New("an inventory, addon or source was changed meanwhile; run the command again")
	}
	for _, staged := range built.Files {
		file := filepath.Join(dir, filepath.Base(staged))
		if _, err := os.Lstat(file); err == nil {
			return fault.Usage.Errorf("%s exists; remove it, or name another directory", file)
		}
		s.Files = append(s.Files, file)
	}
	s.Size = built.Size
	return nil
}

func moveBundles(steps []Step, staging, dir string) (err error) {
	for _, step := range steps {
		for _, file := range step.Files {
			err = errors.Join(err, os.Rename(filepath.Join(staging, filepath.Base(file)), file))
		}
	}
	return errors.Join(err, fileio.SyncDir(dir))
}
