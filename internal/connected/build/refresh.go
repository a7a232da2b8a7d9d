package build

import (
	"context"

	"github.com/spraycan/spraycan/manifests"
)

// Changes say what a refresh moves.
type Changes struct {
	// Kubespray is a tag or commit, or the directory, tarball or URL of a source.
	Kubespray string
	// Vars are written "NAME=VALUE".
	Vars []string
	// Updates takes in what has changed upstream. Without other changes, that goes without saying.
	Updates bool
	DryRun  bool
}

func (c Changes) takeUpdates() bool { return c.Updates || c.Kubespray == "" && len(c.Vars) == 0 }

const untouched = "the spec and the lock are unchanged"

// Refresh edits the spec and locks it again. If anything fails, both are left as they were.
func (b *Builder) Refresh(ctx context.Context, changes Changes) (diff *manifests.Diff, err error) {
	defer func() { err = summarize(err, untouched) }()
	revised, err := b.revise(ctx, changes)
	if err != nil {
		return nil, err
	}
	next, err := b.moved(revised.Spec, b.earlier, changes.takeUpdates())
	if err != nil {
		return nil, err
	}
	lock, err := next.pin(ctx)
	if err != nil {
		return nil, err
	}
	if !changes.DryRun {
		err = b.commit(revised, lock)
	}
	return manifests.Compare(b.earlier, lock), err
}
