package overrides

import (
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/coverage"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/ref"
	"github.com/spraycan/spraycan/internal/sorted"
	"github.com/spraycan/spraycan/manifests"
)

const noMirrors = coverage.Outside + ", as Docker has no mirrors and no variable names it; choose another container_manager"

// check plans again with the overrides, as Ansible will read them, and adds what would leave the site to the report.
func (g *generator) check(settings []setting) error {
	vars, err := marshal("", g.lookups.reveal(settings))
	if err != nil {
		return err
	}
	cluster, err := g.cluster(manifests.Vars(vars))
	if err != nil {
		return err
	}
	plan, err := cluster.Plan()
	if err != nil {
		return err
	}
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
		g.checkUnnamedImages(plan)
	}
	return nil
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
		need.Ref = ref.RegistryFromPath(registry) + "/" + repository
	}
	patched := slices.ContainsFunc(g.report.Plan.Literals, func(l kubespray.Literal) bool { return l.Ref == need.Ref })
	return need, renamed || patched || !g.uses("docker")
}

// checkUnnamedImages looks at the images inside manifests and charts, which keep their names unless a value gives another.
func (g *generator) checkUnnamedImages(plan *kubespray.Plan) {
	for _, need := range g.report.InManifests {
		inCustomManifest := func(m kubespray.Manifest) bool { return strings.Contains(m.Text, g.imageOnSite(need.Ref)) }
		if g.report.Lists(need) && !slices.ContainsFunc(plan.Manifests, inCustomManifest) {
			g.report.AddOutside(need, noMirrors)
		}
	}
	for _, release := range plan.Charts {
		for _, image := range g.imagesOf(release) {
			// Cilium's chart adds a suffix to its operator's name.
			if !strings.Contains(string(release.Values), g.imageOnSite(strings.TrimSuffix(image, "-generic"))) {
				g.warnf("Docker has no mirrors, so the chart %s may pull %s from outside; name %s in its values", release.Name, image, g.imageOnSite(image))
			}
		}
	}
}

// imagesOf returns the names of the images that the build found in a chart.
func (g *generator) imagesOf(release kubespray.Release) (names []string) {
	for _, artifact := range g.Lock.Artifacts {
		if image, err := ref.ParseImage(artifact.Ref); err == nil && strings.Contains(artifact.Why, "in chart "+release.Name+":") {
			names = append(names, image.Name())
		}
	}
	return sorted.Set(names)
}
