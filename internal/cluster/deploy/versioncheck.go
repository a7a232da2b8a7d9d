package deploy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/cluster/environment"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/sorted"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/internal/versions"
	"github.com/spraycan/spraycan/manifests"
)

// objection is a reason not to install a version, with the way on.
type objection struct{ problem, advice string }

// checkVersions stops a run that would take Kubernetes or kubespray back, or past a minor version.
// It needs a refreshed workspace.
func (r *run) checkVersions(ctx context.Context, log *ui.Log) error {
	if !r.Playbook.Installs() || r.args.onlyList() {
		return nil
	}
	target, err := r.targetVersions()
	if err != nil {
		return err
	}
	r.target = target
	state, err := r.clusterState(ctx, log)
	if err != nil {
		return err
	}
	objections := r.objections(state)
	if len(objections) == 0 {
		return nil
	}
	if !r.ForceVersion {
		return r.refusal(objections)
	}
	for _, o := range objections {
		log.Printf("Going on, as --force-version asks: %s", o.problem)
	}
	return nil
}

func (r *run) targetVersions() (*environment.Versions, error) {
	hosts, err := kubespray.Each(r.cluster, (*kubespray.Target).KubeVersion)
	if err != nil {
		return nil, err
	}
	var kubeVersions []string
	for _, host := range hosts {
		kubeVersions = append(kubeVersions, strings.TrimPrefix(host.Value, "v"))
	}
	slices.SortFunc(kubeVersions, versions.Compare)
	return &environment.Versions{Kubespray: r.bundle.Lock.Kubespray, Kubernetes: slices.Compact(kubeVersions)}, nil
}

// clusterState gathers what is known of the cluster, and notes in the history what is new of that.
func (r *run) clusterState(ctx context.Context, log *ui.Log) (*clusterState, error) {
	state := r.replayHistory()
	entry := &environment.Run{}
	if !r.DryRun {
		entry = r.env.LastRun()
	}
	// An upgrade is of a cluster that exists. Without a history only the pin tells what made it.
	if r.bundle.ID() != r.env.Bundle && len(state.kubespray) == 0 && !state.wasReset {
		pinned, err := r.env.Site().Find(r.env.Bundle)
		if err != nil {
			return nil, err
		}
		entry.Assumed = r.versionsOf(pinned.Lock)
		state.assume(entry.Assumed, "the pinned bundle "+r.env.Bundle)
	}
	if !exists(r.env.Kubeconfig()) {
		return state, nil
	}
	live, err := r.liveVersions(ctx)
	if err != nil {
		log.Printf("The cluster does not tell its version, so the history of %s counts: %.300s", r.env.Name, err)
		return state, ctx.Err()
	}
	state.observe(live)
	state.isLive = true
	for _, s := range live {
		entry.Found = append(entry.Found, s.version)
	}
	entry.Found = sorted.Set(entry.Found)
	return state, nil
}

func (r *run) objections(state *clusterState) []objection {
	if state.prunedBundle != "" {
		return []objection{{
			fmt.Sprintf("the cluster's version is not known: it does not answer, and its last run was with bundle %s, "+
				"which is no longer installed", state.prunedBundle),
			fmt.Sprintf("put a kubeconfig that works at %s, or install that bundle again", r.env.Kubeconfig()),
		}}
	}
	kubernetes := r.objectTo("Kubernetes", state.kubernetes, r.target.Kubernetes)
	if len(kubernetes) == 0 {
		kubernetes = r.objectToPlaybook(state)
	}
	return append(kubernetes, r.objectTo("kubespray", state.kubespray, []string{r.target.Kubespray})...)
}

// objectTo compares the newest version that the cluster may have with the newest of the sorted
// targets, and the oldest with the oldest. So a half-done upgrade can be finished, and nothing else.
func (r *run) objectTo(product string, known []knownVersion, targets []string) (objections []objection) {
	known = slices.DeleteFunc(slices.Clone(known), func(s knownVersion) bool { return !isVersion(s.version) })
	if len(known) == 0 || len(targets) == 0 {
		return nil
	}
	objections = objectToMove(product, newest(known), targets[len(targets)-1])
	// Other playbooks leave the old nodes alone.
	if r.Playbook.InstallsEverywhere() {
		objections = append(objections, objectToMove(product, oldest(known), targets[0])...)
	}
	return slices.Compact(objections)
}

func objectToMove(product string, from knownVersion, to string) []objection {
	source := fmt.Sprintf("\n    %s is the version of %s", from.version, from.source)
	if isVersion(to) && versions.Compare(to, from.version) < 0 {
		return []objection{{
			fmt.Sprintf("%s would go back from %s to %s", product, from.version, to) + source,
			fmt.Sprintf("use a bundle and an inventory with %s %s or later; "+
				"to start again with an older one, run `spraycan reset` first", product, from.version),
		}}
	}
	if between := versions.Between(from.version, to); len(between) > 0 {
		return []objection{{
			manifests.Jump{Of: product, From: from.version, To: to, Between: between}.String() + source,
			"run `spraycan upgrade --bundle` to its end with each bundle between; " +
				"`spraycan refresh --steps` builds them",
		}}
	}
	return nil
}

// objectToPlaybook refuses a newer minor version to the playbooks that install the new kubelet, and
// leave the control plane as it is. A deploy passes if only the history objects, which may be out of date.
func (r *run) objectToPlaybook(state *clusterState) []objection {
	if r.upgradesControlPlane() || len(state.kubernetes) == 0 || len(r.target.Kubernetes) == 0 {
		return nil
	}
	if r.Playbook.InstallsEverywhere() && !state.isLive {
		return nil
	}
	from := newest(state.kubernetes)
	to := slices.MaxFunc(r.target.Kubernetes, versions.Compare)
	if minorsBetween(from.version, to) < 1 {
		return nil
	}
	return []objection{{
		fmt.Sprintf("%s would put kubelets of %s under a control plane of %s\n    %[3]s is the version of %s",
			r.Playbook.File, to, from.version, from.source),
		fmt.Sprintf("run `spraycan upgrade %s --bundle %s` first", r.env.Name, r.bundle.ID()),
	}}
}

// upgradesControlPlane reports whether the playbook does so, by its nature or because the user has asked.
func (r *run) upgradesControlPlane() bool {
	if r.Playbook.Change != kubespray.InstallsAllNodes {
		return r.Playbook.Change == kubespray.UpgradesCluster
	}
	return r.cluster.FirstTarget().UpgradesControlPlane()
}

func (r *run) refusal(objections []objection) error {
	title := fmt.Sprintf("the %s of %s with bundle %s is refused:", r.Playbook.Command, r.env.Name, r.bundle.ID())
	if r.bundle.ID() != r.env.Bundle {
		title = fmt.Sprintf("%s cannot be upgraded straight from %s to %s:", r.env.Name, r.env.Bundle, r.bundle.ID())
	}
	lines := []string{title}
	var advice []string
	for _, o := range objections {
		lines = append(lines, "  "+o.problem)
		advice = append(advice, o.advice)
	}
	lines = append(lines, slices.Compact(advice)...)
	lines = append(lines, "no node has been changed; --force-version goes on anyway, and can destroy the cluster")
	return fault.Usage.Errorf("%s", strings.Join(lines, "\n"))
}

// minorsBetween returns by how many minor versions to is newer than from, and 0 if either is no version.
func minorsBetween(from, to string) int {
	distance, _ := versions.Distance(from, to)
	return distance
}

// isVersion is false for a branch or a commit.
func isVersion(version string) bool {
	_, known := versions.Distance(version, version)
	return known
}

// versionsOf reads a lock, which may hold several versions of Kubernetes and does not say which a
// cluster got. It takes the nearest to the target, so that a cluster that stays as it is can be deployed.
func (r *run) versionsOf(lock *manifests.Lock) *environment.Versions {
	held := &environment.Versions{Kubespray: lock.Kubespray}
	for _, target := range r.target.Kubernetes {
		nearest := ""
		for _, version := range lock.KubeVersions() {
			if nearest == "" || versions.Compare(version, target) <= 0 {
				nearest = version
			}
		}
		if nearest != "" {
			held.Kubernetes = append(held.Kubernetes, nearest)
		}
	}
	return held
}
