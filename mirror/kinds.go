package mirror

import (
	"context"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/chart"
	"github.com/spraycan/spraycan/mirror/internal/image"
)

// A downloader brings the bytes of locked artifacts of one kind.
type downloader interface {
	// Fetch brings the missing parts of an artifact into the cache. The artifact's own blob counts as a part.
	// The Mirror checks afterwards that the cache has them.
	Fetch(ctx context.Context, artifact manifests.Artifact, missing []manifests.Part) error
}

// A fetcher handles a kind whose needs are pinned one by one. It may also be an [indexer].
type fetcher interface {
	downloader
	// Pin finds the bytes for a need. Earlier is zero, or what the last lock has for the ref, though it
	// does not answer the need as it is.
	Pin(ctx context.Context, need manifests.Need, earlier manifests.Artifact) (manifests.Artifact, error)
}

// A resolver handles a kind whose artifacts depend on each other, and so are picked in sets.
type resolver interface {
	downloader
	indexer
	// Sets says what is to be solved, and how. It fetches nothing.
	Sets(wants Wants) ([]set, error)
}

// An indexer writes the repository through which a site serves a kind.
type indexer interface {
	// Index puts the generated files into the cache, and returns all the repository's files by their paths.
	// The same artifacts and signer give the same bytes.
	Index(artifacts []manifests.Artifact, signer bundle.IndexSigner) (map[string]manifests.Blob, error)
}

// handler is a row of the table of kinds. It has either a fetcher or a resolver.
type handler struct {
	kind     manifests.Kind
	fetcher  fetcher
	resolver resolver
	// complete, if set, adds to an artifact that the fetcher has pinned, or that is kept from the earlier lock.
	complete func(ctx context.Context, artifact manifests.Artifact, isKept bool) (manifests.Artifact, error)
	// check, if set, refuses pinned artifacts that one bundle cannot serve together.
	check func([]manifests.Artifact) error
}

// newHandlers returns the table of kinds. Sets are solved in its order.
func (m *Mirror) newHandlers() []handler {
	images := image.NewPuller(m.client)
	return []handler{
		{kind: manifests.KindSource, fetcher: sourceFetcher{m}},
		{kind: manifests.KindFile, fetcher: fileFetcher{m}},
		{kind: manifests.KindImage, fetcher: images, complete: imageSignatures{m, images}.complete},
		{kind: manifests.KindChart, fetcher: chart.NewPuller(m.client, images), check: chart.Check},
		{kind: manifests.KindPackage, resolver: packageResolver{m}},
		{kind: manifests.KindPython, resolver: pythonResolver{m}},
		{kind: manifests.KindGalaxy, resolver: galaxyResolver{m}},
	}
}

func (h handler) downloader() downloader {
	if h.fetcher != nil {
		return h.fetcher
	}
	return h.resolver
}

// completed returns an artifact with what the row adds to it.
func (h handler) completed(ctx context.Context, artifact manifests.Artifact, isKept bool) (manifests.Artifact, error) {
	if h.complete == nil {
		return artifact, nil
	}
	return h.complete(ctx, artifact, isKept)
}

// handlerOf returns the row for a need, or an error if its kind is unknown.
func (m *Mirror) handlerOf(need manifests.Need) (handler, error) {
	for _, h := range m.handlers {
		if h.kind == need.Kind {
			return h, nil
		}
	}
	return handler{}, fault.Usage.Errorf("%s: this spraycan cannot fetch artifacts of the kind %q", need.Ref, need.Kind)
}
