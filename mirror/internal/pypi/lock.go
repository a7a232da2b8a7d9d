package pypi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
)

// Lock resolves a request, and brings its wheels and its portable Python into the cache.
func Lock(ctx context.Context, client *fetch.Client, request Request) ([]manifests.Artifact, error) {
	p, err := newPlan(request)
	if p == nil {
		return nil, err
	}
	var artifacts []manifests.Artifact
	var interpreter manifests.Artifact
	var interpreterErr error
	if !p.system {
		interpreter, interpreterErr = p.lockInterpreter(ctx, client)
		artifacts = append(artifacts, interpreter)
	}
	wheels, err := p.lockWheels(ctx, client, cmp.Or(interpreter.Version, p.version()))
	if err := errors.Join(interpreterErr, err); err != nil {
		return nil, err
	}
	return append(artifacts, wheels...), nil
}

func (p *plan) lockInterpreter(ctx context.Context, client *fetch.Client) (manifests.Artifact, error) {
	found, err := findStandalone(ctx, client, p.minor, platform.Machine(p.arch)+"-unknown-linux-gnu")
	if err != nil {
		return manifests.Artifact{}, err
	}
	artifact := manifests.Artifact{Need: p.interpreterNeed(found.url), Name: "cpython", Version: found.version}
	artifact.Checksum = found.checksum
	artifact.Blob, err = client.File(ctx, found.url, found.checksum)
	return artifact, err
}

func (p *plan) lockWheels(ctx context.Context, client *fetch.Client, python string) ([]manifests.Artifact, error) {
	ctx, cancel := context.WithCancel(ctx) // ends the downloads that uv began and did not need
	defer cancel()
	resolver, err := findUV(ctx, client, pinnedUV(builderTriple("musl")))
	if err != nil {
		return nil, err
	}
	indexes := []string{p.index}
	if p.index == "" {
		indexes, err = resolver.indexes(ctx)
		if err != nil {
			return nil, err
		}
	}
	relay, err := startRelay(ctx, client, p, indexes)
	if err != nil {
		return nil, err
	}
	defer relay.server.Close()

	client.Log.Printf("resolving wheels for %s", p.describe())
	chosen, err := p.resolve(ctx, resolver, relay, python)
	if err != nil {
		return nil, err
	}
	wheels := make([]manifests.Artifact, len(chosen))
	return wheels, fetch.Each(ctx, slices.Sorted(maps.Keys(chosen)), func(i int, name string) (err error) {
		wheels[i], err = p.lockWheel(chosen[name])
		return err
	})
}

func (t target) describe() string {
	return fmt.Sprintf("Python %s on linux/%s with glibc 2.%d", t.version(), t.arch, glibcMinor)
}

func (p *plan) resolve(ctx context.Context, resolver *uv, relay *relay, python string) (map[string]*offer, error) {
	index := relay.url + "/simple"
	answer, jointErr := resolver.resolve(ctx, index, p.target, python, p.requirements...)
	if jointErr == nil {
		chosen := relay.chosen(answer)
		if listed := strings.Count(answer, "[[packages]]"); listed != len(chosen) {
			return nil, fmt.Errorf("%d of the %d Python packages are not wheels of the index, "+
				"as a dependency is given by URL; add it to the index", listed-len(chosen), listed)
		}
		return chosen, nil
	}
	if err := cmp.Or(ctx.Err(), relay.failure()); err != nil {
		return nil, err
	}
	// uv stops at the first requirement that it cannot meet. Trying each alone names them all.
	singleErr := fetch.Each(ctx, p.requirements, func(_ int, r requirement) error {
		_, err := resolver.resolve(ctx, index, p.target, python, r)
		if err == nil {
			return nil
		}
		if _, listErr := relay.list(ctx, r.name); errors.Is(listErr, errUnlisted) {
			return fmt.Errorf("%s (%s) is not on %s; check its spelling, and that controller.index is "+
				"a simple index, which would list its wheels in a directory %s/",
				secret.WithoutCredentials(r.written), r.why, relay.upstreams(), r.name)
		}
		return fmt.Errorf("%s (%s) cannot be met by wheels for %s; "+
			"choose a version that has them, or add a wheel to controller.index; uv: %s",
			secret.WithoutCredentials(r.written), r.why, p.describe(), relay.reword(err))
	})
	conflict := fmt.Errorf("the Python requirements conflict; change extra.python; uv: %s", relay.reword(jointErr))
	return nil, cmp.Or(relay.failure(), singleErr, conflict)
}

func (r *relay) upstreams() string { return secret.WithoutCredentials(strings.Join(r.indexes, ", ")) }

// reword puts the real indexes in the relay's place in a message of uv.
func (r *relay) reword(err error) string {
	return strings.NewReplacer(
		r.url+"/simple", r.upstreams(), "× ", "", "╰─▶ ", "", "├─▶ ", "", "error: ", "",
	).Replace(err.Error())
}

func (p *plan) lockWheel(o *offer) (manifests.Artifact, error) {
	if !o.fits {
		return manifests.Artifact{}, fmt.Errorf("%s does not fit %s; choose another version of %s",
			o.Filename, p.describe(), o.wheel.name)
	}
	blob, err := o.download()
	if err != nil {
		return manifests.Artifact{}, err
	}
	const why = "a dependency of the Python requirements"
	need := p.need(secret.WithoutCredentials(o.URL), manifests.OriginController, why)
	if i := slices.IndexFunc(p.requirements, func(r requirement) bool { return r.name == o.wheel.name }); i >= 0 {
		need.Origin = p.requirements[i].origin
		need.Why = p.requirements[i].why
	}
	need.Checksum = o.checksum()
	entry, err := json.Marshal(file{Filename: o.Filename, RequiresPython: o.RequiresPython})
	return manifests.Artifact{
		Need: need, Blob: blob, Name: o.wheel.name, Version: o.wheel.version, Metadata: string(entry),
	}, err
}
