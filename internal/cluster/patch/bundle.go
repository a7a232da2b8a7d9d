package patch

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spraycan/spraycan/internal/cluster/deploy"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/sorted"
	"github.com/spraycan/spraycan/manifests"
)

const surveyAdvice = "run `spraycan survey`, list its file under survey in the spec, refresh, and build again"

// checkSameRelease refuses a bundle that calls for an upgrade. Nodes take their images from the bundle that
// they take their packages from, so they would lose those that they run.
func checkSameRelease(s *deploy.Session) error {
	env := s.Env()
	if env.Upgrading != "" {
		return fault.Usage.Errorf("the upgrade of %s to %s is not finished; "+
			"finish it with `spraycan upgrade %[1]s --bundle %[2]s`", env.Name, env.Upgrading)
	}
	pinned, err := env.Site().Find(env.Bundle)
	if err != nil {
		return err
	}
	if release(s.Bundle()) != release(pinned) {
		return fault.Usage.Errorf("%s has %s, and %s has %s; run `spraycan upgrade %s --bundle %[1]s` first",
			s.Bundle().ID(), release(s.Bundle()), pinned.ID(), release(pinned), env.Name)
	}
	return nil
}

func release(b *site.Bundle) string {
	return fmt.Sprintf("kubespray %s with Kubernetes %s", b.Lock.Kubespray, some(b.Lock.KubeVersions()))
}

// checkFits fails for each host that the bundle was not made for.
func checkFits(b *site.Bundle, hosts []host) error {
	var problems []error
	kubeVersions := b.Lock.KubeVersions()
	for _, h := range hosts {
		at := h.NodeIn(b.Lock.Nodes)
		kubelet := h.Versions["kubelet"]
		switch {
		case at < 0:
			problems = append(problems, fault.Missing.Errorf("%s is %s, for which %s has no packages; "+
				"add that to the spec's nodes, or leave the host out with -- --limit", h.Name, h.Platform(), b.ID()))
		case len(b.Lock.Nodes[at].Surveyed) == 0:
			problems = append(problems, fault.Missing.Errorf("%s was built with no survey of %s, so it lacks most "+
				"updates of %s; name another with --bundle, or %s", b.ID(), h.Platform(), h.Name, surveyAdvice))
		case kubelet != "" && len(kubeVersions) > 0 && !slices.Contains(kubeVersions, kubelet):
			problems = append(problems, fault.Usage.Errorf("%s runs Kubernetes %s, and %s has %s; "+
				"run `spraycan upgrade` first", h.Name, kubelet, b.ID(), some(kubeVersions)))
		}
	}
	return errors.Join(problems...)
}

// checkSurveyed fails for packages whose updates nobody has looked for, as they came after the survey.
func checkSurveyed(b *site.Bundle, hosts []host) error {
	type packageOn struct{ name, platform string }
	known := map[packageOn]bool{}
	for _, node := range b.Lock.Nodes {
		for _, name := range node.Surveyed {
			known[packageOn{name, node.Platform()}] = true
		}
	}
	for artifact := range b.Lock.All(manifests.KindPackage) {
		for _, on := range artifact.Platforms {
			known[packageOn{artifact.Name, on}] = true
		}
	}
	var unknown []string
	for _, h := range hosts {
		on := b.Lock.Nodes[h.NodeIn(b.Lock.Nodes)].Platform()
		for _, installed := range h.packages {
			_, isOfOneKernel := platform.ParseKernelPackage(installed.Name)
			if !known[packageOn{installed.Name, on}] && !installed.Held && !isOfOneKernel {
				unknown = append(unknown, installed.Name)
			}
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	return fault.Missing.Errorf("these packages were in no survey of %s, so it has no updates for them: %s\n%s",
		b.ID(), some(sorted.Set(unknown)), surveyAdvice)
}

// warnOfNewer names a later bundle, as without --bundle a run may find nothing to do.
func warnOfNewer(s *deploy.Session) {
	newest, err := s.Env().Site().Find(s.Bundle().Name)
	if err == nil && newest.ID() != s.Bundle().ID() && release(newest) == release(s.Bundle()) {
		s.Log().Warnf("%s is newer than %s; for its updates, pass --bundle %[1]s", newest.ID(), s.Bundle().ID())
	}
}

// movePin comes before the first node takes anything from the bundle, so that the next run does not turn it back.
func movePin(s *deploy.Session) error {
	env := s.Env()
	if env.Bundle == s.Bundle().ID() {
		return nil
	}
	env.Bundle = s.Bundle().ID()
	s.Step("%s is now pinned to %s", env.Name, env.Bundle)
	return env.Save()
}
