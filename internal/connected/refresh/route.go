package refresh

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/connected/plan"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/versions"
	"github.com/spraycan/spraycan/internal/yamlfile"
	"github.com/spraycan/spraycan/manifests"
)

// specsOnTheWay returns a spec for each upgrade from a lock to the goal, whose own is the last.
func (b refresher) specsOnTheWay(ctx context.Context, from *manifests.Lock, goal revision) ([]*manifests.Spec, error) {
	if goal.Kubespray == nil || from.Kubespray == "" {
		return []*manifests.Spec{goal.Spec}, nil
	}
	stops, err := b.route(ctx, from, goal)
	if err != nil {
		return nil, err
	}
	var specs []*manifests.Spec
	for _, stop := range stops {
		step, err := goal.with("kubespray", "version", yamlfile.QuoteText(stop.Kubespray))
		if err == nil {
			step, err = step.with("vars", "kube_version", yamlfile.QuoteText(stop.Kubernetes))
		}
		if err != nil {
			return nil, err
		}
		specs = append(specs, step.Spec)
	}
	return append(specs, goal.Spec), nil
}

// route returns the stops before the goal.
func (b refresher) route(ctx context.Context, from *manifests.Lock, goal revision) ([]versions.Stop, error) {
	probe, err := b.WithSpec(goal.Spec, b.Earlier, false)
	if err != nil {
		return nil, err
	}
	planned, err := plan.New(ctx, probe)
	if err != nil {
		return nil, err
	}
	old, next := from.KubeVersions(), slices.SortedFunc(slices.Values(planned.KubeVersions), versions.Compare)
	distance, known := versions.Distance(from.Kubespray, planned.Kubespray)
	switch {
	case !known && from.Kubespray != planned.Kubespray:
		return nil, fault.Usage.Errorf("the releases between kubespray %s and %s are not known, as only tags such as %s tell; refresh and build each step yourself", from.Kubespray, planned.Kubespray, "v2.31.0")
	case len(old) == 0:
		return nil, fault.Usage.Errorf("%s/%d has neither a kubelet nor an API server, so its Kubernetes is not known; refresh and build each step yourself", from.Name, from.Sequence)
	}
	oldest, _ := versions.Distance(old[0], next[0])
	newest, _ := versions.Distance(old[len(old)-1], next[len(next)-1])
	trip := fmt.Sprintf("from Kubernetes %s on kubespray %s to %s on %s", strings.Join(old, " and "), from.Kubespray, strings.Join(next, " and "), planned.Kubespray)
	switch {
	case distance < 0 || newest < 0:
		return nil, fault.Usage.Errorf("no upgrade leads back %s; for a new cluster, leave out --steps", trip)
	case max(distance, oldest, newest) <= 1:
		return nil, nil
	case len(old) > 1 || len(next) > 1:
		return nil, fault.Usage.Errorf("one set of steps cannot take several clusters %s; give each version a spec of its own", trip)
	}

	tags := []string{planned.Kubespray}
	if distance > 0 {
		between, err := refresher{probe}.tagsBetween(ctx, from.Kubespray, planned.Kubespray)
		if err != nil {
			return nil, err
		}
		tags = slices.Concat([]string{from.Kubespray}, between, tags)
	}
	releases, supported := make([]versions.Release, len(tags)), ""
	for i, tag := range tags {
		// A directory or tarball has only the last release.
		if releases[i].Tag = tag; probe.Mirror.FollowsVersion() || i == len(tags)-1 {
			if releases[i].KubeVersions, err = b.supportedBy(ctx, goal, tag); err != nil {
				return nil, fmt.Errorf("kubespray %s: %w", tag, err)
			}
		}
		if kubeVersions := releases[i].KubeVersions; len(kubeVersions) > 0 {
			supported += fmt.Sprintf("\n%s supports %s to %s", tag, slices.MinFunc(kubeVersions, versions.Compare), slices.MaxFunc(kubeVersions, versions.Compare))
		}
	}
	stops := versions.Route(releases, old[0], next[0])
	if stops == nil {
		return nil, fault.Usage.Errorf("no steps lead %s; make a shorter trip first:%s", trip, supported)
	}
	return stops[:len(stops)-1], nil
}

// tagsBetween returns the last release of each minor version that lies between two.
func (b refresher) tagsBetween(ctx context.Context, from, to string) ([]string, error) {
	skipped := versions.Between(from, to)
	if len(skipped) == 0 {
		return nil, nil
	}
	if !b.Mirror.FollowsVersion() {
		return nil, fault.Usage.Errorf("the steps need kubespray %s, and kubespray.source holds one release; make it a git URL (file:///… for a clone), or remove it to use the official releases", strings.Join(skipped, " and "))
	}
	known, err := b.Mirror.Releases(ctx)
	if err != nil { // A mirror of the release archives may not answer for git.
		b.Log.Warnf("kubespray's tags cannot be listed, so each step takes the first release of its minor version: %v", err)
	}
	var tags []string
	for _, version := range skipped {
		tag := version + ".0"
		for _, release := range known {
			if strings.HasPrefix(release, version+".") {
				tag = release
			}
		}
		tags = append(tags, tag)
	}
	return tags, nil
}

// supportedBy returns the versions of Kubernetes that a release can install on every inventory.
func (b refresher) supportedBy(ctx context.Context, goal revision, tag string) (kubeVersions []string, err error) {
	spec := *goal.Spec
	spec.Kubespray = &manifests.Kubespray{Version: tag, Source: goal.Kubespray.Source, Patches: goal.Kubespray.Patches}
	tree, err := b.treeOf(ctx, &spec)
	if err != nil {
		return nil, err
	}
	for i, inventories := range b.Inventories() {
		cluster, err := tree.Cluster(kubespray.Input{Inventories: inventories, Vault: b.Vault, Vars: spec.Vars, Nodes: spec.Nodes})
		if err != nil {
			return nil, fault.Usage.Wrap(err)
		}
		own, err := cluster.KubeVersions()
		if err != nil {
			return nil, err
		}
		kubeVersions = slices.DeleteFunc(own, func(version string) bool { return i > 0 && !slices.Contains(kubeVersions, version) })
	}
	return kubeVersions, nil
}
