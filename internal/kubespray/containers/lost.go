package containers

import (
	"errors"
	"maps"
	"slices"

	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/sorted"
	"github.com/spraycan/spraycan/manifests"
)

// Lost returns the artifacts and packages that the cluster needs, and that its hosts would not ask for with the
// settings. It takes what the cluster was read from.
func (a *Adaptation) Lost(in kubespray.Input) ([]string, error) {
	given, _, err := ansible.ParseVars("vars", string(in.Vars), ansible.FromExtraVars)
	if err != nil {
		return nil, err
	}
	lost, err := wanted(a.cluster)
	if err != nil {
		return nil, err
	}
	for _, h := range a.hosts {
		if len(lost) == 0 {
			break
		}
		in.Vars, err = withSettings(given, h.vars)
		if err != nil {
			return nil, err
		}
		adapted, err := a.cluster.Tree().Cluster(in)
		if err != nil {
			return nil, err
		}
		kept, err := wanted(adapted)
		if err != nil {
			return nil, err
		}
		lost = slices.DeleteFunc(lost, func(name string) bool { return slices.Contains(kept, name) })
	}
	return lost, nil
}

func withSettings(given ansible.Vars, settings *jinja.Dict) (manifests.Vars, error) {
	vars := jinja.NewDict()
	for _, name := range slices.Sorted(maps.Keys(given)) {
		vars.Set(name, given[name].Value)
	}
	for name, value := range settings.All() {
		vars.Set(name, value)
	}
	content, err := ansible.Marshal(vars)
	return manifests.Vars(content), err
}

// wanted names all that a cluster's plan has.
func wanted(cluster *kubespray.Cluster) ([]string, error) {
	plan, planErr := cluster.Plan()
	nodes, packagesErr := cluster.Packages()
	if err := errors.Join(planErr, packagesErr); err != nil {
		return nil, err
	}
	var names []string
	for _, need := range plan.Needs {
		names = append(names, need.Ref)
	}
	for _, node := range nodes {
		for _, p := range node.Packages {
			names = append(names, "the package "+p.Name)
		}
	}
	return sorted.Set(names), nil
}
