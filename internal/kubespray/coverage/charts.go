package coverage

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/helm"
	"github.com/spraycan/spraycan/internal/imagescan"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/manifests"
)

// noHelmGap is the ID of the gap for a machine that cannot render charts.
const noHelmGap = "no-client:helm"

// Chart returns the bundle's copy of a release's chart.
func (b Bundle) Chart(release kubespray.Release) (manifests.Artifact, bool) {
	for _, chart := range b.Find(manifests.KindChart) {
		if chart.Ref == release.Ref() {
			return chart, true
		}
	}
	return manifests.Artifact{}, false
}

// ImagesOf renders a release as a plan's cluster would install it. A chart that the bundle lacks has none.
func (b Bundle) ImagesOf(release kubespray.Release, plan *kubespray.Plan) ([]imagescan.Image, error) {
	chart, held := b.Chart(release)
	if !held {
		return nil, nil
	}
	version := strings.TrimPrefix(plan.KubeVersion, "v")
	wanted := helm.Release{
		Name: release.Release, Namespace: release.Namespace, Values: release.Values, KubeVersion: version,
	}
	if !b.PredatesPlanner() {
		wanted.APIs = helm.BuiltinAPIs(version)
	}
	rendered, err := b.Render(chart, wanted)
	if err != nil {
		return nil, err
	}
	return b.imagesIn(rendered)
}

// imagesIn returns the images of a manifest, but for those that the bundle's plan could not find yet.
func (b Bundle) imagesIn(manifest []byte) ([]imagescan.Image, error) {
	images, err := imagescan.Images(manifest)
	isNew := func(image imagescan.Image) bool { return image.Indirect && b.PredatesPlanner() }
	return slices.DeleteFunc(images, isNew), err
}

// NotRendered is the gap for a failure of [Bundle.ImagesOf].
func NotRendered(release kubespray.Release, err error) gap.Gap {
	if !errors.Is(err, helm.ErrNotFound) {
		return kubespray.NotSearched("chart/"+release.Name, err.Error(), "correct "+release.Variable)
	}
	return gap.Gap{
		ID:   noHelmGap,
		What: fmt.Sprintf("the images of the chart %s could not be checked, as %v", release.Name, err),
		Fix:  "put helm on PATH; to let check run the helm inside a bundle's file, verify the file with --pub",
	}
}

// checkChart checks the images that a chart runs with the inventory's present values.
func (c *checker) checkChart(release kubespray.Release) {
	images, err := c.ImagesOf(release, c.Plan)
	if err != nil {
		c.Gaps.Add(NotRendered(release, err))
	}
	before := len(c.Missing)
	for _, image := range images {
		need := manifests.Need{
			Kind: manifests.KindImage, Ref: image.Ref, Platforms: release.Platforms, Origin: manifests.OriginRole,
			Why: fmt.Sprintf("%s; in chart %s: %s", release.Why, release.Name, image.Where()),
		}
		if _, checked := c.carried[key(need)]; !checked {
			c.check(need)
		}
	}
	if c.PredatesGaps() {
		c.tolerateFrom(before)
	}
}

// tolerateFrom turns the latest shortfalls into gaps, so that a bundle whose charts were never
// checked again deploys as it did.
func (c *checker) tolerateFrom(first int) {
	for _, missing := range c.Missing[first:] {
		c.Gaps.Add(gap.Gap{
			ID:   "chart-image:" + missing.Ref,
			What: fmt.Sprintf("image %s %s (%s)", missing.Ref, missing.Problem, missing.Why),
			Fix:  "build again with this inventory",
		})
	}
	c.Missing = c.Missing[:first]
}
