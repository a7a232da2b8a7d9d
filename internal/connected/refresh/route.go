package refresh

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/connected/plan"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/versions"
	"github.com/spraycan/spraycan/internal/yamlfile"
	"github.com/spraycan/spraycan/manifests"
)

// specsOnTheWay returns a spec for each upgrade from a lock to the goal, whose own is the last.
func (r refresher) specsOnTheWay(ctx context.Context, from *manifests.Lock, goal revision) ([]*manifests.Spec, error) {
	if goal.Kubespray == nil || from.Kubespray == "" {
		return []*manifests.Spec{goal.Spec}, nil
	}
	stops, err := r.stops(ctx, from, goal)
	if err != nil {
		return nil, err
	}
	var specs []*manifests.Spec
	for _, stop := range stops {
		step, err := goal.with("kubespray", "version", yamlfile.QuoteText(stop.Kubespray))
		if err == nil {
			step, err = step.with("vars", kubespray.KubeVersionVariable, yamlfile.QuoteText(stop.Kubernetes))
		}
		if err != nil {
			return nil, err
		}
		specs = append(specs, step.Spec)
	}
	return append(specs, goal.Spec), nil
}

// stops returns the upgrades that a cluster has to make before the one to the goal.
func (r refresher) stops(ctx context.Context, from *manifests.Lock, goal revision) ([]versions.Stop, error) {
	proj, err := r.WithSpec(goal.Spec, r.Earlier, false)
	if err != nil {
		return nil, err
	}
	planned, err := plan.New(ctx, proj)
	if err != nil {
		return nil, err
	}
	u := upgrade{
		fromKubespray:  from.Kubespray,
		toKubespray:    planned.Kubespray,
		fromKubernetes: from.KubeVersions(),
		toKubernetes:   slices.SortedFunc(slices.Values(planned.KubeVersions), versions.Compare),
	}
	needed, err := u.needsStops(from)
	if err != nil || !needed {
		return nil, err
	}
	releases, err := refresher{proj}.releasesOn(ctx, u)
	if err != nil {
		return nil, err
	}
	stops := versions.Route(releases, u.fromKubernetes[0], u.toKubernetes[0])
	if stops == nil {
		return nil, fault.Usage.Errorf("no steps lead %s; make a shorter trip first:%s", u, describeSupport(releases))
	}
	return stops[:len(stops)-1], nil
}

// upgrade is a move between versions. Those of Kubernetes are one for each cluster, oldest first.
type upgrade struct {
	fromKubespray, toKubespray   string
	fromKubernetes, toKubernetes []string
}

func (u upgrade) String() string {
	return fmt.Sprintf("from Kubernetes %s on kubespray %s to %s on %s",
		strings.Join(u.fromKubernetes, " and "), u.fromKubespray, strings.Join(u.toKubernetes, " and "), u.toKubespray)
}

// needsStops reports whether the upgrade skips a minor version. It fails for one that steps cannot make.
func (u upgrade) needsStops(from *manifests.Lock) (bool, error) {
	const byHand = "refresh and build each step yourself"
	distance, known := versions.Distance(u.fromKubespray, u.toKubespray)
	if !known && u.fromKubespray != u.toKubespray {
		return false, fault.Usage.Errorf("the releases between kubespray %s and %s are not known, "+
			"as only tags such as v2.31.0 tell; %s", u.fromKubespray, u.toKubespray, byHand)
	}
	old := u.fromKubernetes
	next := u.toKubernetes
	if len(old) == 0 {
		return false, fault.Usage.Errorf("%s has neither a kubelet nor an API server, "+
			"so its Kubernetes is not known; %s", layout.BundleID(from.Name, from.Sequence), byHand)
	}
	oldestMoves, _ := versions.Distance(old[0], next[0])
	newestMoves, _ := versions.Distance(old[len(old)-1], next[len(next)-1])
	switch {
	case distance < 0 || newestMoves < 0:
		return false, fault.Usage.Errorf("no upgrade leads back %s; for a new cluster, leave out --steps", u)
	case max(distance, oldestMoves, newestMoves) <= 1:
		return false, nil
	case len(old) > 1 || len(next) > 1:
		return false, fault.Usage.Errorf("one set of steps cannot take several clusters %s; "+
			"give each version a spec of its own", u)
	}
	return true, nil
}

// releasesOn returns the releases of kubespray that an upgrade passes, with the Kubernetes that each supports.
func (r refresher) releasesOn(ctx context.Context, u upgrade) ([]versions.Release, error) {
	tags := []string{u.toKubespray}
	if distance, _ := versions.Distance(u.fromKubespray, u.toKubespray); distance > 0 {
		between, err := r.tagsBetween(ctx, u.fromKubespray, u.toKubespray)
		if err != nil {
			return nil, err
		}
		tags = slices.Concat([]string{u.fromKubespray}, between, tags)
	}
	releases := make([]versions.Release, len(tags))
	for i, tag := range tags {
		releases[i].Tag = tag
		if i < len(tags)-1 && !r.Mirror.FollowsVersion() {
			continue // A directory or tarball has only the last release.
		}
		supported, err := r.supportedBy(ctx, tag)
		if err != nil {
			return nil, fmt.Errorf("kubespray %s: %w", tag, err)
		}
		releases[i].KubeVersions = supported
	}
	return releases, nil
}

func describeSupport(releases []versions.Release) string {
	var lines strings.Builder
	for _, release := range releases {
		if len(release.KubeVersions) > 0 {
			oldest := slices.MinFunc(release.KubeVersions, versions.Compare)
			newest := slices.MaxFunc(release.KubeVersions, versions.Compare)
			fmt.Fprintf(&lines, "\n%s supports %s to %s", release.Tag, oldest, newest)
		}
	}
	return lines.String()
}

// tagsBetween returns the last release of each minor version that lies between two.
func (r refresher) tagsBetween(ctx context.Context, from, to string) ([]string, error) {
	skipped := versions.Between(from, to)
	if len(skipped) == 0 {
		return nil, nil
	}
	if !r.Mirror.FollowsVersion() {
		return nil, fault.Usage.Errorf("the steps need kubespray %s, and kubespray.source holds one release; "+
			"make it a git URL (file:///… for a clone), or remove it to use the official releases",
			strings.Join(skipped, " and "))
	}
	known, err := r.Mirror.Releases(ctx)
	if err != nil { // A mirror of the release archives may not answer for git.
		r.Log.Warnf("kubespray's tags cannot be listed, "+
			"so each step takes the first release of its minor version: %v", err)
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
func (r refresher) supportedBy(ctx context.Context, tag string) (kubeVersions []string, err error) {
	spec := *r.Spec
	goal := spec.Kubespray
	spec.Kubespray = &manifests.Kubespray{Version: tag, Source: goal.Source, Patches: goal.Patches}
	tree, err := r.treeOf(ctx, &spec)
	if err != nil {
		return nil, err
	}
	for i, inventories := range r.Inventories() {
		input := kubespray.Input{
			Inventories: inventories, Vault: r.Vault, Vars: spec.Vars, Nodes: spec.Nodes, Policy: spec.Policy,
		}
		cluster, err := tree.Cluster(input)
		if err != nil {
			return nil, fault.Usage.Wrap(err)
		}
		own, err := cluster.KubeVersions()
		if err != nil {
			return nil, err
		}
		if i > 0 {
			own = slices.DeleteFunc(own, func(version string) bool { return !slices.Contains(kubeVersions, version) })
		}
		kubeVersions = own
	}
	return kubeVersions, nil
}
