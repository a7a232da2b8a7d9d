package overrides

import (
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/kubespray/coverage"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/manifests"
)

const noMirrors = coverage.Outside +
	", as Docker has no mirrors and no variable names it; choose another container_manager"

// override returns the settings, and plans again with them as Ansible will read them.
func (g *generator) override(cluster *kubespray.Cluster) ([]setting, *kubespray.Plan, error) {
	settings, err := g.allSettings(cluster)
	if err != nil {
		return nil, nil, err
	}
	vars, err := marshal("", g.lookups.reveal(settings))
	if err != nil {
		return nil, nil, err
	}
	// Ansible knows of no replaced mirror, so the settings alone have to lead away from it.
	overridden, err := g.cluster(manifests.Vars(vars), manifests.Policy{})
	if err != nil {
		return nil, nil, err
	}
	plan, err := overridden.Plan()
	return settings, plan, err
}

// check adds to the report what the plan with the overrides would fetch from outside the site.
func (g *generator) check(plan *kubespray.Plan) {
	for _, need := range plan.Needs {
		upstream, redirected := g.upstreamOf(need)
		switch {
		case g.Lock.IsExternal(need) || g.report.LeavesOut(upstream):
		case !redirected:
			g.report.AddOutside(need, coverage.Outside)
		case !g.report.Lists(upstream):
			g.report.Add(upstream, "is what the overrides would ask for, which the plan does not list")
		}
	}
	if g.uses("docker") {
		g.checkManifestImages(plan)
		g.checkChartImages(plan)
	}
}

// upstreamOf returns a need under its upstream name, and whether nodes would ask the site for it.
func (g *generator) upstreamOf(need manifests.Need) (manifests.Need, bool) {
	switch need.Kind {
	case manifests.KindFile:
		path, moved := strings.CutPrefix(need.Ref, g.fileOnSite(""))
		if moved {
			need.Ref = "https://" + path
		}
		return need, moved
	case manifests.KindChart:
		for _, release := range g.report.Plan.Charts {
			if g.chartOnSite(release.Chart).Ref() == need.Ref {
				need.Ref = release.Ref()
				return need, true
			}
		}
		return need, false
	}
	path, renamed := strings.CutPrefix(need.Ref, g.imagePrefix())
	if renamed {
		registry, repository, _ := strings.Cut(path, "/")
		need.Ref = layout.RegistryFromPath(registry) + "/" + repository
	}
	patched := slices.ContainsFunc(g.report.Plan.Literals, func(l kubespray.Literal) bool { return l.Ref == need.Ref })
	return need, renamed || patched || !g.uses("docker")
}

// checkManifestImages looks at the images inside manifests, which keep their names unless a variable gives another.
func (g *generator) checkManifestImages(plan *kubespray.Plan) {
	for _, need := range g.report.InManifests {
		inCustomManifest := func(m kubespray.Manifest) bool { return strings.Contains(m.Text, g.imageOnSite(need.Ref)) }
		if g.report.Lists(need) && !slices.ContainsFunc(plan.Manifests, inCustomManifest) {
			g.report.AddOutside(need, noMirrors)
		}
	}
}
