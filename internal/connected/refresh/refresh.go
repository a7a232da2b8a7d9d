// Package refresh moves a spec and its lock to new versions, at once ([Run]) or with a bundle
// for each upgrade on the way ([Steps]).
package refresh

import (
	"context"

	"github.com/spraycan/spraycan/internal/connected/build"
	"github.com/spraycan/spraycan/internal/connected/project"
	"github.com/spraycan/spraycan/manifests"
)

// refresher changes one project.
type refresher struct{ *project.Project }

// Changes say what a refresh moves.
type Changes struct {
	// Kubespray is a tag or commit, or the directory, tarball or URL of a source.
	Kubespray string
	// Vars are written "NAME=VALUE".
	Vars []string
	// Updates takes in what has changed upstream. It is implied when nothing else changes.
	Updates bool
	// DryRun writes nothing but the cache.
	DryRun bool
}

func (c Changes) takeUpdates() bool { return c.Updates || c.Kubespray == "" && len(c.Vars) == 0 }

const untouched = "the spec and the lock are unchanged"

// Run edits the spec and locks it again. If anything fails, both are left as they were.
func Run(ctx context.Context, proj *project.Project, changes Changes) (diff *manifests.Diff, err error) {
	defer func() { err = project.Outcome(untouched, err) }()
	r := refresher{proj}
	revised, err := r.revise(ctx, changes)
	if err != nil {
		return nil, err
	}
	next, err := r.WithSpec(revised.Spec, r.Earlier, changes.takeUpdates())
	if err != nil {
		return nil, err
	}
	lock, err := build.Pin(ctx, next)
	if err != nil {
		return nil, err
	}
	if !changes.DryRun {
		err = r.commit(revised, lock)
	}
	return manifests.Compare(r.Earlier, lock), err
}
