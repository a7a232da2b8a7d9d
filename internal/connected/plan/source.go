package plan

import (
	"context"
	"errors"
	"io/fs"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/connected/project"
	"github.com/spraycan/spraycan/mirror"
)

// StatedVersion is the version that a kubespray tree gives itself, or "" for one that gives none.
func StatedVersion(source fs.FS) string {
	var collection struct{ Version string }
	data, err := fs.ReadFile(source, "galaxy.yml")
	if err != nil || yaml.Unmarshal(data, &collection) != nil || collection.Version == "" {
		return ""
	}
	return "v" + collection.Version
}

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
