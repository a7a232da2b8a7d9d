package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/imagescan"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror"
)

const parallelScans = 4

// imageScan is a chart or manifest to search for images.
type imageScan struct {
	// need has no ref for a manifest that is given as text.
	need manifests.Need
	// text is the manifest, or after the search what the chart renders to.
	text    string
	release mirror.Release

	// name is for messages.
	name string
	// platforms are those for which its images are needed.
	platforms []string
	// ignore and replaced are as in [contents].
	ignore   []string
	replaced []string

	found []imagescan.Image
	err   error
}

// queueScans notes the manifests of c for [planner.scanForImages], and each chart once for every
// version of Kubernetes. platforms apply where a chart or manifest has none of its own.
func (p *planner) queueScans(c contents, platforms, kubeVersions []string) {
	queue := func(scan imageScan) {
		scan.need.Origin = c.origin
		scan.need.Why = cmp.Or(scan.need.Why, c.why)
		scan.ignore = c.ignore
		scan.replaced = c.replaced
		if len(scan.platforms) == 0 {
			scan.platforms = platforms
		}
		p.scans = append(p.scans, &scan)
	}
	if len(kubeVersions) == 0 {
		kubeVersions = []string{""}
	}
	for _, chart := range c.charts {
		for _, version := range kubeVersions {
			queue(imageScan{
				need:      manifests.Need{Kind: manifests.KindChart, Ref: chart.Ref(), Why: chart.Why},
				name:      "chart " + chart.Name,
				platforms: chart.Platforms,
				release: mirror.Release{
					Name:        chart.Release,
					Namespace:   chart.Namespace,
					Values:      chart.Values,
					KubeVersion: version,
				},
			})
		}
	}
	for _, manifest := range c.manifests {
		queue(imageScan{
			need:      manifests.Need{Kind: manifests.KindFile, Ref: manifest.URL, Why: manifest.Why},
			name:      cmp.Or(manifest.Name, manifest.URL),
			platforms: manifest.Platforms,
			text:      manifest.Text,
		})
	}
}

// scanForImages adds the images of the plan's charts and manifests. It goes on after a failure, and
// takes what failed out of the plan, so that it is reported once.
func (p *planner) scanForImages(ctx context.Context) error {
	p.scans = slices.DeleteFunc(p.scans, func(scan *imageScan) bool { return !p.prepare(scan) })
	batch := p.Log.StartBatch("planning") // Downloads that run at once share its bar.
	defer batch.End()
	var group errgroup.Group
	group.SetLimit(parallelScans)
	for _, scan := range p.scans {
		group.Go(func() error {
			scan.found, scan.err = p.search(ctx, scan)
			return nil
		})
	}
	_ = group.Wait() // each scan keeps its own error
	var failures []error
	for _, scan := range p.scans {
		scan.err = p.Vault.MaskError(scan.err) // helm may quote a value.
		switch {
		case scan.err == nil:
			p.addFound(scan)
		case errors.Is(scan.err, mirror.ErrOffline):
			p.plan.Gaps.Add(notCached(scan.need.Ref, scan.err))
		case scan.need.Ref == "" && scan.need.Origin == manifests.OriginRole:
			// It is a template that only Ansible can render.
			p.plan.Gaps.Add(kubespray.NotSearched(scan.name, scan.err.Error(), kubespray.ListByHand))
		case !slices.ContainsFunc(failures, func(known error) bool { return known.Error() == scan.err.Error() }):
			failures = append(failures, scan.err)
			p.plan.Wants.Downloads = slices.DeleteFunc(p.plan.Wants.Downloads, hasRef(scan.need.Ref))
		}
	}
	return errors.Join(failures...)
}

// prepare gives a scan its checksum and its helm, and reports whether the spec lets it be fetched.
func (p *planner) prepare(scan *imageScan) bool {
	if scan.need.Ref == "" {
		return true
	}
	if p.excludes(scan.need) {
		return false
	}
	if p.Spec.IsExternal(scan.need) {
		p.plan.Gaps.Add(kubespray.NotSearched(scan.need.Ref, "it is external", kubespray.ListByHand))
		return false
	}
	for _, need := range p.plan.Wants.Downloads {
		if need.Kind == scan.need.Kind && need.Ref == scan.need.Ref {
			scan.need.Checksum = cmp.Or(scan.need.Checksum, need.Checksum)
		}
	}
	if scan.need.Kind == manifests.KindChart {
		scan.release.Chart = scan.need
		scan.release.Helm = pinnedHelm(p.clusters)
	}
	return true
}

func (p *planner) search(ctx context.Context, scan *imageScan) (found []imagescan.Image, err error) {
	manifest := []byte(scan.text)
	switch {
	case scan.need.Kind == manifests.KindChart:
		manifest, err = p.Mirror.Render(ctx, scan.release)
	case scan.need.Ref != "":
		manifest, err = p.Mirror.Read(ctx, scan.need)
	}
	if err != nil {
		return nil, err
	}
	scan.text = string(manifest)
	found, err = imagescan.Images(manifest)
	if err != nil {
		return nil, fault.Usage.Errorf("%s: %s cannot be searched for images: %w", scan.need.Why, scan.name, err)
	}
	return found, nil
}

// addFound adds the images that a scan has found, but for those that are ignored or replaced.
func (p *planner) addFound(scan *imageScan) {
	for _, image := range scan.found {
		need := manifests.Need{
			Kind:      manifests.KindImage,
			Ref:       image.Ref,
			Platforms: scan.platforms,
			Origin:    scan.need.Origin,
			Why:       fmt.Sprintf("%s; in %s: %s", scan.need.Why, scan.name, image.Where()),
		}
		switch {
		case ignores(scan.ignore, need):
			p.leaveOutOnce(need, "ignored by "+scan.need.Why)
		case scan.replaces(image.Ref):
			p.leaveOutOnce(need, "replaced by "+scan.need.Why)
		default:
			p.plan.Wants.Downloads = append(p.plan.Wants.Downloads, need)
		}
	}
}

// replaces reports whether another image will run in place of this one. An image that the text
// gives in parts, such as a repository and a tag, cannot be replaced.
func (scan *imageScan) replaces(image string) bool {
	listed := slices.ContainsFunc(scan.replaced, func(from string) bool { return sameImage(from, image) })
	return listed && strings.Contains(scan.text, image)
}

func (p *planner) leaveOutOnce(need manifests.Need, reason string) {
	if !slices.ContainsFunc(p.plan.LeftOut, func(known Omission) bool { return known.Ref == need.Ref }) {
		p.plan.LeftOut = append(p.plan.LeftOut, Omission{need, reason})
	}
}

func hasRef(ref string) func(manifests.Need) bool {
	return func(need manifests.Need) bool { return need.Ref == ref }
}

// ignores reports whether a pattern matches the need. One without a tag stands for all tags and digests.
func ignores(patterns []string, need manifests.Need) bool {
	for _, pattern := range patterns {
		for _, suffix := range []string{"", ":*", "@*"} {
			exclusion := manifests.Exclusion{Ref: pattern + suffix}
			if exclusion.Matches(need) {
				return true
			}
		}
	}
	return false
}

func sameImage(a, b string) bool {
	first, firstErr := layout.ParseImage(a)
	second, secondErr := layout.ParseImage(b)
	return firstErr == nil && secondErr == nil && first.String() == second.String()
}
