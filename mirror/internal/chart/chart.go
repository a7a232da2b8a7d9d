// Package chart pins Helm charts from HTTP and OCI repositories, renders them with helm, and writes
// what a site needs to serve each of them both ways.
package chart

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/mod/semver"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/mirror/internal/image"
)

// Puller reads upstream chart repositories. It is safe for concurrent use.
type Puller struct {
	client  *fetch.Client
	images  *image.Puller
	indexes sync.Map // each repository's func() ([]byte, error)
}

// NewPuller returns a Puller that reaches HTTP repositories through client, and registries through images.
func NewPuller(client *fetch.Client, images *image.Puller) *Puller {
	return &Puller{client: client, images: images}
}

// Pin pins a chart and brings its archive into the cache. The need's checksum, if it has one,
// replaces the digest that the repository states.
func (p *Puller) Pin(ctx context.Context, need manifests.Need, _ manifests.Artifact) (manifests.Artifact, error) {
	chart, err := manifests.ParseChart(need.Ref)
	if err != nil {
		return manifests.Artifact{}, fault.Usage.Wrap(err)
	}
	pull := p.fromIndex
	if chart.IsOCI() {
		pull = p.fromRegistry
	}
	artifact, err := pull(ctx, chart, need.Checksum)
	artifact.Need = need
	artifact.Name = chart.Name
	return artifact, explain(need, err)
}

// Fetch brings what the cache lacks of a locked chart.
func (p *Puller) Fetch(ctx context.Context, artifact manifests.Artifact, _ []manifests.Part) error {
	chart, err := manifests.ParseChart(artifact.Ref)
	if err != nil {
		return fault.Usage.Wrap(err)
	}
	chart.Version = artifact.Version
	switch {
	case chart.IsOCI():
		for _, part := range append([]manifests.Part{{Blob: artifact.Blob}}, artifact.Parts...) {
			if err == nil {
				err = p.images.FetchPart(ctx, reference(chart), part)
			}
		}
	case p.client.Cache.Has(artifact.Blob):
		_, err = wrapAsOCI(p.client.Cache, artifact.Blob)
	default:
		_, err = p.fromIndex(ctx, chart, artifact.Digest)
	}
	return explain(artifact.Need, err)
}

func explain(need manifests.Need, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("chart %s: %w", need.Ref, fetch.OfferAccept(err, need.Ref))
}

func withV(version string) string { return "v" + strings.TrimPrefix(version, "v") }

// choose returns the version that helm would: the wanted one however it is spelled, or without one
// the newest that is no prerelease.
func choose(versions []string, wanted string) (string, error) {
	if wanted != "" && slices.Contains(versions, wanted) {
		return wanted, nil
	}
	versions = slices.Clone(versions)
	slices.SortStableFunc(versions, func(a, b string) int { return semver.Compare(withV(b), withV(a)) })
	for _, version := range versions {
		v := withV(version)
		// Build metadata counts only when it is asked for.
		plain, _, _ := strings.Cut(v, "+")
		isStable := semver.IsValid(v) && semver.Prerelease(v) == ""
		if v == withV(wanted) || plain == withV(wanted) || wanted == "" && isStable {
			return version, nil
		}
	}
	return "", fmt.Errorf("the repository has no such version; its newest are %q", versions[:min(len(versions), 3)])
}
