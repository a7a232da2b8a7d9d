package plan

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror"
)

// scanGalaxy adds a gap for each image and URL that a Galaxy role names and the plan lacks.
func (p *planner) scanGalaxy(ctx context.Context) error {
	contents, err := p.Mirror.Galaxy(ctx)
	for _, content := range contents {
		err = errors.Join(err, p.scanGalaxyContent(ctx, content))
	}
	if errors.Is(err, mirror.ErrOffline) {
		p.plan.Gaps.Add(notCached("galaxy", err))
		return nil
	}
	return err
}

func (p *planner) scanGalaxyContent(ctx context.Context, content manifests.Artifact) error {
	if !p.Offline {
		err := p.Mirror.Fetch(ctx, []manifests.Artifact{content})
		if err != nil && p.Earlier != nil && slices.ContainsFunc(p.Earlier.Artifacts, sameBlob(content)) {
			return nil // It was searched when it was locked, and a delta may do without it.
		}
		if err != nil {
			return err
		}
	}
	files, err := p.Mirror.Unpack(content)
	if _, damaged := errors.AsType[*store.DamageError](err); damaged || errors.Is(err, mirror.ErrOffline) {
		return err
	}
	if err != nil {
		p.plan.Gaps.Add(kubespray.NotSearched("galaxy/"+content.Name, err.Error(), kubespray.ListByHand))
		return nil
	}
	// The rest of a collection is plugins and tests.
	if exists(files, "MANIFEST.json") {
		if !exists(files, "roles") {
			return nil
		}
		files, _ = fs.Sub(files, "roles") // the name is valid
	}
	findings, err := kubespray.ScanGalaxy(content.Name, files)
	p.addFindings(findings)
	return err
}

func exists(files fs.FS, name string) bool {
	_, err := fs.Stat(files, name)
	return err == nil
}

func sameBlob(a manifests.Artifact) func(manifests.Artifact) bool {
	return func(other manifests.Artifact) bool { return other.Blob == a.Blob }
}
