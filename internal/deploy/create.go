package deploy

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/spraycan/spraycan/internal/environment"
	"github.com/spraycan/spraycan/internal/progress"
	"github.com/spraycan/spraycan/internal/site"
)

// Source says where an environment's hosts and variables come from.
type Source struct {
	Inventories []string
}

// Create makes an environment that is pinned to a bundle, if the bundle covers its inventory.
func Create(ctx context.Context, s *site.Site, name, bundleName string, source Source, console Console) (*environment.Environment, error) {
	bundle, err := s.Find(bundleName)
	if err != nil {
		return nil, err
	}
	env, err := environment.New(s, name, bundle.ID())
	if err != nil {
		return nil, err
	}
	defer env.Unlock()
	for i, path := range source.Inventories {
		if source.Inventories[i], err = filepath.Abs(path); err != nil {
			return nil, err
		}
	}
	w := &Workspace{env: env, bundle: bundle}
	if err = env.Link(source.Inventories); err == nil {
		err = w.refresh(ctx, progress.New(console.Err))
	}
	if err != nil {
		return nil, errors.Join(err, env.Remove(false))
	}
	return env, errors.Join(env.AdoptCredentials(), env.Save())
}
