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
		problem := "would be fetched from outside the site"
		if redirected {
			problem = g.lack(upstream)
		}
		switch {
		case problem == "":
		case slices.ContainsFunc(g.Lock.Exclude, func(e manifests.Exclusion) bool { return excludes(e, upstream) }):
			g.warnf("%s is excluded from the bundle, and kubespray will ask for it (%s)", upstream.Ref, need.Why)
		default:
			problems = append(problems, fmt.Errorf("%s %s (%s)", upstream.Ref, problem, need.Why))
		}
	}
	if len(problems) == 0 {
		return nil
	}
	return fault.Missing.Errorf("bundle %s/%d does not cover this inventory; build it again with this inventory, or list under external what is inside the gap:\n%w",
		g.Lock.Name, g.Lock.Sequence, errors.Join(problems...))
}

// excludes tries both schemes, as a URL on the site no longer says which its upstream has.
func excludes(e manifests.Exclusion, need manifests.Need) bool {
	plain := need
	plain.Ref = strings.Replace(need.Ref, "https://", "http://", 1)
	return e.Matches(need) || e.Matches(plain)
}

// upstreamOf returns a need under its upstream name, and whether nodes would ask the site for it.
func (g *generator) upstreamOf(need manifests.Need) (manifests.Need, bool) {
	if need.Kind == manifests.KindFile {
		path, moved := strings.CutPrefix(need.Ref, g.bundleURL()+"/files/")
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
