package overrides

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/helm"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/kubespray/coverage"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/manifests"
)

// unrenamedImages returns the names of the images that a chart still pulls from outside under Docker.
// The release is of the plan with the overrides.
func (g *generator) unrenamedImages(release kubespray.Release) (names []string, err error) {
	release = g.withUpstreamChart(release)
	images, err := g.bundle.ImagesOf(release, g.report.Plan)
	for _, found := range images {
		image, _ := layout.ParseImage(found.Ref) // One that is malformed is not listed.
		if g.report.Lists(manifests.Need{Kind: manifests.KindImage, Ref: found.Ref}) {
			names = append(names, image.Name())
		}
	}
	return names, err
}

func (g *generator) withUpstreamChart(release kubespray.Release) kubespray.Release {
	for _, upstream := range g.report.Plan.Charts {
		if g.chartOnSite(upstream.Chart).Ref() == release.Ref() {
			upstream.Values = release.Values
			return upstream
		}
	}
	return release
}

// findChartRenames works out the values that give a chart's images the site's names, where the
// variables of its role do not. It reports whether there are any.
func (g *generator) findChartRenames(plan *kubespray.Plan) bool {
	for _, release := range plan.Charts {
		names, err := g.unrenamedImages(release)
		if err != nil { // Without helm, any image of the bundle may be the chart's.
			names = g.images
		}
		if renames := g.renamesIn(g.valuesOf(release), names); renames.Len() > 0 {
			g.chartRenames[release.Variable] = renames
		}
	}
	return len(g.chartRenames) > 0
}

// valuesOf returns a release's values over its chart's own. What cannot be read is left out, as
// checkChartImages finds each image that keeps its name.
func (g *generator) valuesOf(release kubespray.Release) *jinja.Dict {
	var file []byte
	if chart, held := g.bundle.Chart(g.withUpstreamChart(release)); held {
		archive, _ := g.Read(chart.Blob)
		file, _ = helm.DefaultValues(archive)
	}
	defaults, _ := kubespray.ParseValues(string(file))
	given, _ := kubespray.ParseValues(string(release.Values))
	return helm.MergeValues(defaults, given)
}

// renamesIn returns new values for those that spell one of the images, whole or beside a registry.
func (g *generator) renamesIn(values *jinja.Dict, names []string) *jinja.Dict {
	renames := jinja.NewDict()
	beside, _ := values.Get("registry")
	registry, _ := jinja.AsString(beside)
	for key, value := range values.All() {
		inner, isDict := value.(*jinja.Dict)
		written, _ := jinja.AsString(value)
		switch {
		case isDict:
			if below := g.renamesIn(inner, names); below.Len() > 0 {
				renames.Set(key, below)
			}
		case !imageKey.MatchString(jinja.Str(key)):
		case registry != "" && spellsOneOf(registry+"/"+written, names):
			renames.Set("registry", strings.TrimSuffix(g.imageOnSite(registry+"/"+written), "/"+written))
		case spellsOneOf(written, names):
			renames.Set(key, g.imageOnSite(written))
		}
	}
	return renames
}

var imageKey = regexp.MustCompile(`(?i)(image|repository|repo)$|^override$`)

// spellsOneOf allows for a suffix, such as the one that Cilium's chart adds to its operator's name.
func spellsOneOf(written string, names []string) bool {
	image, err := layout.ParseImage(written)
	return err == nil && slices.ContainsFunc(names, func(name string) bool {
		return name == image.Name() || strings.HasPrefix(name, image.Name()+"-")
	})
}

// renameChartImages lays the renames over the user's own values.
func (h *host) renameChartImages(release kubespray.Release) {
	name := release.Variable
	renames := h.chartRenames[name]
	if renames == nil {
		return
	}
	var own jinja.Value = jinja.NewDict()
	if v := h.userVariable(name); v != nil {
		own = h.copyOf(v)
	} else if v := h.inRoleOf(name).Definition(name); v != nil {
		own = v.Value
	}
	h.set(name, "{{ "+h.keep(name, own)+" | combine("+jinja.Repr(renames)+", recursive=True) }}")
}

// checkChartImages adds a gap for each image that no value could rename.
func (g *generator) checkChartImages(plan *kubespray.Plan) {
	for _, release := range plan.Charts {
		names, err := g.unrenamedImages(release)
		if err != nil {
			g.gaps.Add(coverage.NotRendered(g.withUpstreamChart(release), err))
		}
		for _, name := range names {
			g.gaps.Add(gap.Gap{
				ID: "docker-chart-image:" + name,
				What: fmt.Sprintf("Docker has no mirrors, so the chart %s would pull %s from outside the site",
					release.Name, name),
				Fix: "choose another container_manager, or switch that image off in " + release.Variable,
			})
		}
	}
}
