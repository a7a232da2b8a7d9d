package mirror

import (
	"context"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/mirror/internal/pypi"
)

const pythonSet = "python"

// pythonResolver handles the controller's interpreter and wheels, and the spec's extra wheels.
type pythonResolver struct{ m *Mirror }

func (r pythonResolver) Sets(wants Wants) ([]set, error) {
	spec := r.m.spec
	request := pypi.Request{
		Requirements: wants.Requirements,
		Extra:        spec.Extra.Python,
		Controller:   spec.Controller,
		Arch:         spec.Site.Arch,
	}
	python, wheels, err := pypi.Plan(request)
	if python == "" {
		return nil, err
	}
	return []set{{
		name:     pythonSet,
		needs:    wheels,
		settings: []string{python, request.Arch, secret.WithoutCredentials(request.Controller.Index)},
		resolve: func(ctx context.Context, client *fetch.Client) ([]manifests.Artifact, error) {
			return pypi.Lock(ctx, client, request)
		},
		annotate: func(lock *manifests.Lock) { lock.Python = python },
	}}, err
}

func (r pythonResolver) Fetch(ctx context.Context, artifact manifests.Artifact, _ []manifests.Part) error {
	return r.m.fetchListed(ctx, artifact)
}

func (r pythonResolver) Index(wheels []manifests.Artifact, _ bundle.IndexSigner) (map[string]manifests.Blob, error) {
	return pypi.Index(wheels, r.m.client.Cache)
}
