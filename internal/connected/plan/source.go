package plan

import (
	"context"
	"errors"
	"io/fs"

	"github.com/spraycan/spraycan/internal/connected/project"
	"github.com/spraycan/spraycan/mirror"
)

// Source returns the files of the spec's kubespray. They are nil if the spec names none,
// or if the project is offline and the cache lacks them.
func Source(ctx context.Context, proj *project.Project) (fs.FS, error) {
	if proj.Spec.Kubespray == nil {
		return nil, nil
	}
	if source, err := proj.Mirror.SourceInPlace(); source != nil {
		return source, err
	}
	_, source, err := proj.Mirror.Source(ctx)
	if errors.Is(err, mirror.ErrOffline) {
		return nil, nil
	}
	return source, err
}
