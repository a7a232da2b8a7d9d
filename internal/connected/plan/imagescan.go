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
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/helm"
	"github.com/spraycan/spraycan/internal/imagescan"
	"github.com/spraycan/spraycan/internal/kubespray"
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

	// chart is nil for a manifest, and for a chart that could not be read.
	chart *helm.Chart
	found *imagescan.Findings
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
			scan.err = p.search(ctx, scan, nil)
			return nil
		})
	}
	_ = group.Wait() // each scan keeps its own error
	p.renderWithCRDs(ctx)
	p.addOperands()
	var failures []error
	for _, scan := range p.scans {
		scan.err = p.Vault.MaskError(scan.err) // helm may quote a value.
		switch {
		case scan.err == nil:
			p.addFound(scan)
			p.checkSchema(scan)
		case errors.Is(scan.err, mirror.ErrWithheld):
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
	p.leaveOutUnused()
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

// search fills in a scan's text and findings. apis are those that a chart finds beside the built-in ones.
func (p *planner) search(ctx context.Context, scan *imageScan, apis []string) (err error) {
	manifest := []byte(scan.text)
	switch {
	case scan.need.Kind == manifests.KindChart:
		manifest, err = p.render(ctx, scan, apis)
	case scan.need.Ref != "":
		manifest, err = p.Mirror.Read(ctx, scan.need)
	}
	if err != nil {
		return err
	}
	scan.text = string(manifest)
	scan.found, err = imagescan.Search(manifest)
	if err != nil {
		return fault.Usage.Errorf("%s: %s cannot be searched for images: %w", scan.need.Why, scan.name, err)
	}
	if scan.chart != nil {
		scan.chart.AddListed(scan.found, manifest, scan.release.Values)
	}
	return nil
}

// render renders a scan's chart. It reads the chart's files the first time, even if it does not render yet.
func (p *planner) render(ctx context.Context, scan *imageScan, apis []string) ([]byte, error) {
	if scan.chart == nil {
		archive, err := p.Mirror.Read(ctx, scan.need)
		if err != nil {
			return nil, err
		}
		chart, err := helm.Inspect(archive)
		if err != nil {
			return nil, fmt.Errorf("chart %s: its archive cannot be read: %w", scan.need.Ref, err)
		}
		scan.chart = chart
	}
	release := scan.release
	release.APIs = slices.Concat(p.builtinAPIs(release.KubeVersion), apis)
	return p.Mirror.Render(ctx, release)
}

// builtinAPIs returns none for an earlier plan, whose charts were rendered without them.
func (p *planner) builtinAPIs(kubeVersion string) []string {
	if p.RebuildsEarlierPlan() {
		return nil
	}
	return helm.BuiltinAPIs(kubeVersion)
}

// checkSchema tells of a chart whose schema is on the internet, unless it is spraycan that installs it.
func (p *planner) checkSchema(scan *imageScan) {
	if scan.chart == nil || !scan.chart.HasRemoteSchema {
		return
	}
	const what = "%s: helm fetches a part of the values.schema.json of %s, which fails inside the air gap"
	switch scan.need.Origin {
	case manifests.OriginExtra:
		p.warnf(what+"; install it with --skip-schema-validation, or make it an addon", scan.need.Why, scan.name)
	case manifests.OriginRole:
		p.addRecentGap(gap.Gap{
			ID:   "chart-schema:" + strings.TrimPrefix(scan.name, "chart "),
			What: fmt.Sprintf(what, scan.need.Why, scan.name),
			Fix:  "install the chart as an addon, or give kubespray a copy of it without that file",
		})
	}
}
