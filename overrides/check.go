package overrides

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/ref"
	"github.com/spraycan/spraycan/manifests"
)

// check plans again with the overrides, as Ansible will read them.
func (g *generator) check(vars manifests.Vars) error {
	cluster, err := g.cluster(vars)
	if err != nil {
		return err
	}
	plan, err := cluster.Plan()
	if err != nil {
		return err
	}
	g.warnings = append(g.warnings, plan.Warnings...)
	var problems []error
	for _, need := range plan.Needs {
		if g.Lock.IsExternal(need) {
			continue
		}
		upstream, redirected := g.upstreamOf(need)
		if upstream.Platforms = g.notExcluded(upstream); len(upstream.Platforms) == 0 {
			continue
		}
		problem := "would be fetched from outside the site"
		if redirected {
			problem = g.lack(upstream)
		}
		if problem != "" {
			problems = append(problems, fmt.Errorf("%s %s (%s)", upstream.Ref, problem, need.Why))
		}
	}
	if len(problems) == 0 {
		return nil
	}
	return fault.Missing.Errorf("bundle %s/%d does not cover this inventory; build it again with this inventory, or list under external what is inside the gap:\n%w",
		g.Lock.Name, g.Lock.Sequence, errors.Join(problems...))
}

// notExcluded returns the platforms of a need that the spec does not exclude, and warns of the others.
func (g *generator) notExcluded(need manifests.Need) []string {
	name, all := need.Ref, len(need.Platforms)
	// A URL on the site no longer says which scheme its upstream has.
	for _, need.Ref = range []string{name, strings.Replace(name, "https://", "http://", 1)} {
		for _, exclusion := range g.Lock.Exclude {
			need.Platforms, _ = exclusion.Apply(need)
		}
	}
	if len(need.Platforms) < all {
		g.warnf("%s is excluded from the bundle, and kubespray may ask for it (%s)", name, need.Why)
	}
	return need.Platforms
}

// upstreamOf returns a need under its upstream name, and whether nodes would ask the site for it.
func (g *generator) upstreamOf(need manifests.Need) (manifests.Need, bool) {
	if need.Kind == manifests.KindFile {
		path, moved := strings.CutPrefix(need.Ref, g.fileOnSite(""))
		if moved {
			need.Ref = "https://" + path
		}
		return need, moved
	}
	path, renamed := strings.CutPrefix(need.Ref, g.imagePrefix())
	if renamed {
		registry, repository, _ := strings.Cut(path, "/")
		need.Ref = ref.RegistryFromPath(registry) + "/" + repository
	}
	return need, renamed || !g.uses("docker")
}

// lack says in what way the bundle falls short of a need, if it does.
func (g *generator) lack(need manifests.Need) string {
	name := servedAs(need)
	at := slices.IndexFunc(g.Lock.Artifacts, func(a manifests.Artifact) bool { return a.Kind == need.Kind && servedAs(a.Need) == name })
	if at < 0 {
		return "is not in the bundle"
	}
	artifact := g.Lock.Artifacts[at]
	if need.Kind == manifests.KindFile {
		if need.Checksum != "" && need.Checksum != artifact.Digest && need.Checksum != artifact.Checksum {
			return fmt.Sprintf("must be %s, and the bundle has %s", need.Checksum, artifact.Digest)
		}
		return ""
	}
	for _, platform := range need.Platforms {
		if !slices.Contains(artifact.Platforms, platform) {
			return "is not in the bundle for " + platform
		}
	}
	return ""
}

// servedAs returns the name under which a site knows a file or an image.
func servedAs(need manifests.Need) string {
	if need.Kind == manifests.KindFile {
		path, _ := ref.FilePath(need.Ref) // A plan and a lock hold only valid ones.
		return path
	}
	image, _ := ref.ParseImage(need.Ref)
	return image.String()
}
