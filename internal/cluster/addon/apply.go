package addon

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/spraycan/spraycan/addons"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/manifests"
)

// serverSide are the versions in which the API server does the applying, as large CRDs need.
const serverSide addons.Range = ">=1.22"

const fieldManagerPrefix = "spraycan-"

// Apply brings the named addons, or all, onto the cluster, each after what it requires. When one
// fails, those that do not depend on it still follow.
func (m *Manager) Apply(ctx context.Context, names []string) (Results, error) {
	end, err := m.begin(ctx)
	if err != nil {
		return nil, err
	}
	defer end()
	applications, err := m.prepareAll(names)
	if err != nil {
		return nil, err
	}
	results := Results{}
	var failed []string
	var failures []error
	for _, a := range applications {
		result := a.result("skipped")
		if ctx.Err() == nil && !slices.ContainsFunc(a.Requires, func(name string) bool { return slices.Contains(failed, name) }) {
			failures = append(failures, a.run(ctx, &result))
		}
		if results = append(results, result); result.State == "skipped" || result.State == "failed" {
			failed = append(failed, a.Name)
		}
	}
	return results, errors.Join(append(failures, context.Cause(ctx))...)
}

// application is one addon on its way to the cluster.
type application struct {
	*carried
	m       *Manager
	objects []object
	renamer renamer
	// before is the cluster's record, which is empty for a new addon, and after the one to end with.
	before, after record
	// repaired is set when an addon that has not changed turns out to differ from the cluster.
	repaired bool
}

// prepareAll finds, before anything changes, all that would stop an addon.
func (m *Manager) prepareAll(names []string) (applications []*application, err error) {
	chosen, err := m.choose(names)
	problems := []error{err}
	for _, c := range chosen {
		a := &application{carried: c, m: m}
		applications = append(applications, a)
		if err := errors.Join(a.checkFit(), a.prepare()); err != nil {
			problems = append(problems, fmt.Errorf("addon %s: %w", a.Name, err))
		}
	}
	return applications, errors.Join(problems...)
}

func (a *application) checkFit() error {
	m := a.m
	switch {
	case m.Cluster == nil:
	case !a.Kubernetes.Allows(m.facts.version):
		return fault.Usage.Errorf("it is for Kubernetes %s, and the cluster has %s", a.Kubernetes, m.facts.version)
	case a.Playbook != "" && m.Cluster.Playbook == nil:
		return fault.Usage.Errorf("its playbook needs an inventory; name an environment instead of --kubeconfig")
	case len(a.Charts) > 0:
		_, err := m.Cluster.Command("helm")
		return err
	}
	return nil
}

func (a *application) prepare() error {
	m := a.m
	if r := m.records[a.Name]; r != nil {
		a.before = *r
	}
	a.after = record{Name: a.Name, Version: a.Version, Requires: a.Requires, Source: a.blob.Digest, Renamed: m.RenameImages || a.before.Renamed}
	a.after.UninstallHook = new(len(a.Hooks.Uninstall) > 0)
	a.after.Inputs = m.inputs(a.carried, a.after.Renamed)
	a.renamer = m.renamerFor(a.carried, a.after.Renamed || m.facts.docker)
	var problems []error
	for _, manifest := range a.Manifests {
		data, err := m.manifest(a.carried, manifest.URL)
		data, renameErr := a.renamer.apply(data, m.Log)
		objects, splitErr := split(data)
		a.objects = append(a.objects, objects...)
		problems = append(problems, err, renameErr)
		if splitErr != nil {
			problems = append(problems, fmt.Errorf("%s: %w", manifest.URL, splitErr))
		}
	}
	for _, chart := range a.Charts {
		_, err := m.artifact(manifests.KindChart, chart.Ref())
		a.after.Releases, problems = append(a.after.Releases, release{chart.Release, chart.Namespace}), append(problems, err)
	}
	a.after.Objects = identities(a.objects)
	return errors.Join(problems...)
}

func (a *application) run(ctx context.Context, result *Result) error {
	unchanged := a.before.Inputs == a.after.Inputs && !a.m.Force
	steps, lastSteps := a.firstSteps(), a.lastSteps()
	if unchanged {
		a.after.Objects = among(a.after.Objects, a.before.Objects)
		steps, lastSteps = a.upkeep(), a.checkSteps()
	}
	if err := a.m.perform(ctx, result, steps); err != nil {
		return err
	}
	// Only now is it known what the charts have dropped.
	pruneSteps, err := a.pruneSteps(ctx)
	if err != nil {
		result.State = "failed"
		return fmt.Errorf("addon %s: looking for data in what it no longer has: %w", a.Name, err)
	}
	result.Kept = describe(a.after.Kept)
	if unchanged && (a.m.records[a.Name].Inputs == "" || !slices.Equal(a.after.Kept, a.before.Kept)) {
		lastSteps = append(lastSteps, a.saveStep())
	}
	if err := a.m.perform(ctx, result, slices.Concat(pruneSteps, lastSteps)); err != nil {
		return err
	}
	switch {
	case a.repaired:
		result.State = "repaired"
	case unchanged:
		result.State = "unchanged"
	case a.m.DryRun:
		result.State = "would be applied"
	default:
		result.State = "applied"
	}
	return nil
}

func (a *application) firstSteps() []step {
	return slices.Concat(
		[]step{{"", a.noteBeginning}},
		a.hookSteps("pre", a.Hooks.Pre),
		a.nodeSteps(),
		a.deleteJobSteps(),
		a.installSteps(a.objects, false),
	)
}

// deleteJobSteps delete the Jobs that are to run again, as a Job cannot be changed. If one owns
// data, what it owns stays.
func (a *application) deleteJobSteps() []step {
	jobs := among(ofKind(a.before.Objects, "Job"), a.after.Objects)
	return stepFor("delete", jobs, func(ctx context.Context) error {
		existing, err := a.m.lookUpWhole(ctx, jobs)
		if err != nil {
			return err
		}
		owners, err := a.m.dataAmong(ctx, existing)
		if err != nil {
			return err
		}
		if err := a.m.delete(ctx, owners, "--cascade=orphan"); err != nil {
			return err
		}
		return a.m.delete(ctx, without(jobs, owners))
	})
}

func (a *application) lastSteps() []step {
	return slices.Concat(a.hookSteps("post", a.Hooks.Post), a.checkSteps(), []step{a.saveStep()})
}

func (a *application) saveStep() step {
	return step{"", func(ctx context.Context) error { return a.m.saveRecord(ctx, a.after) }}
}

// upkeep is for an addon that the cluster has: it puts back what was edited or deleted.
func (a *application) upkeep() []step {
	// A Job that has been cleared away is done.
	lasting := slices.DeleteFunc(slices.Clone(a.objects), func(o object) bool { return o.Kind == "Job" })
	return a.installSteps(lasting, true)
}

// noteBeginning records the old objects with the new, but no namespace that was there before the addon.
func (a *application) noteBeginning(ctx context.Context) error {
	known := slices.Concat(a.before.Objects, a.m.heldByOthers(a.Name))
	existing, err := a.m.lookUp(ctx, without(ofKind(a.after.Objects, kindNamespace), known))
	if err != nil {
		return err
	}
	a.after.Objects = without(a.after.Objects, identitiesOf(existing))
	return a.saveUnfinished(ctx)
}

func (a *application) saveUnfinished(ctx context.Context) error {
	both := a.after
	both.Inputs = ""
	both.Objects = slices.Concat(a.dropped(), both.Objects)
	both.Releases = slices.Concat(a.droppedReleases(), both.Releases)
	both.Kept = among(a.before.Kept, a.dropped())
	return a.m.saveRecord(ctx, both)
}

// dropped are the objects that an earlier version of the addon had, and this one's manifests lack.
func (a *application) dropped() []identity { return without(a.before.Objects, a.after.Objects) }

func (a *application) droppedReleases() []release {
	return slices.DeleteFunc(slices.Clone(a.before.Releases), func(r release) bool { return slices.Contains(a.after.Releases, r) })
}

// pruneSteps delete what the addon no longer has. What is to stay of that goes into the new record.
func (a *application) pruneSteps(ctx context.Context) ([]step, error) {
	m := a.m
	old := record{Name: a.Name, Objects: a.dropped(), Releases: a.droppedReleases()}
	if len(old.Objects) == 0 && len(old.Releases) == 0 {
		return nil, nil
	}
	var inCharts []identity
	for _, r := range a.after.Releases {
		objects, err := m.releaseObjects(ctx, r, 0)
		if err != nil {
			return nil, err
		}
		inCharts = append(inCharts, identities(objects)...)
	}
	old.Objects = without(old.Objects, inCharts)
	ids, _, err := m.objectsOfAddons(ctx, old)
	if err != nil {
		return nil, err
	}
	existing, err := m.lookUpWhole(ctx, ids)
	if err != nil {
		return nil, err
	}
	data, err := m.dataAmong(ctx, existing)
	if err != nil {
		return nil, err
	}
	// Deleting a namespace or a CRD takes what users keep in it, so only a removal does.
	keep := where(identitiesOf(existing), func(id identity) bool {
		return id.stage() == definitions || !m.DeleteData && (id.in(data) || id.in(a.before.Kept))
	})
	// What has moved to the manifests or to another chart is not to go with its old release.
	moved := among(identitiesOf(existing), slices.Concat(inCharts, a.after.Objects))
	a.after.Kept = without(keep, moved)
	a.after.Objects = append(a.after.Objects, a.after.Kept...)
	return m.uninstallSteps(old, slices.Concat(keep, moved)), nil
}

func (a *application) installSteps(objects []object, upkeep bool) []step {
	ids, send := identities(objects), a.applyObjects
	if upkeep {
		send = a.keepObjects
	}
	apply := func(s stage) []step {
		batch := slices.DeleteFunc(slices.Clone(objects), func(o object) bool { return o.stage() != s })
		return stepFor("apply", inStage(ids, s), func(ctx context.Context) error { return send(ctx, batch) })
	}
	await := func(ids []identity) []step {
		return stepFor("wait for", ids, func(ctx context.Context) error { return a.m.await(ctx, ids) })
	}
	return slices.Concat(
		apply(definitions), await(ofKind(ids, kindCRD)),
		a.namespaceSteps(ids, upkeep), apply(settings),
		a.chartSteps(upkeep),
		apply(workloads), apply(customResources), await(awaited(ids)),
	)
}

// stepFor is a step on some objects, or nothing if there are none.
func stepFor(verb string, ids []identity, do func(context.Context) error) []step {
	if len(ids) == 0 {
		return nil
	}
	return []step{{verb + " " + count(ids), do}}
}

// namespaceSteps make a chart's namespace ahead of helm, where the manifests put settings into it.
func (a *application) namespaceSteps(ids []identity, upkeep bool) []step {
	var namespaces []identity
	for _, chart := range a.Charts {
		id := identity{APIVersion: "v1", Kind: kindNamespace}
		id.Metadata.Name = chart.Namespace
		used := slices.ContainsFunc(inStage(ids, settings), func(o identity) bool { return o.Metadata.Namespace == chart.Namespace })
		if used && !id.in(ids) && !id.in(namespaces) {
			namespaces = append(namespaces, id)
		}
	}
	return stepFor("make sure of", namespaces, func(ctx context.Context) error {
		var failures []error
		for _, id := range namespaces {
			found, err := a.m.lookUp(ctx, []identity{id})
			if err == nil && len(found) == 0 {
				_, err = a.m.kubectl(ctx, nil, "create", "namespace", id.Metadata.Name)
				a.repaired = upkeep
			}
			failures = append(failures, err)
		}
		return errors.Join(failures...)
	})
}

var passing = regexp.MustCompile(`failed calling webhook|because it is being terminated|currently unable to handle the request|connection refused`)

// keepObjects applies objects that the cluster should have already, and notes whether that changed any.
func (a *application) keepObjects(ctx context.Context, objects []object) error {
	revisions := func() (all []string, existing []identity) {
		found, _ := a.m.lookUp(ctx, identities(objects)) // Applying reports what is wrong.
		for _, l := range found {
			all, existing = append(all, l.revision()), append(existing, l.identity())
		}
		return all, existing
	}
	before, existing := revisions()
	// The API server writes to an object that is only a name when that is applied a second time.
	batch := slices.DeleteFunc(slices.Clone(objects), func(o object) bool { return o.in(existing) && o.isOnlyAName() })
	if len(batch) == 0 {
		return nil
	}
	err := a.applyObjects(ctx, batch)
	after, _ := revisions()
	a.repaired = a.repaired || !slices.Equal(before, after)
	return err
}

func (a *application) applyObjects(ctx context.Context, objects []object) error {
	args := []string{"apply", "--filename=-"}
	if serverSide.Allows(a.m.facts.version) {
		// Under a name of its own, an addon leaves alone what another has set in an object that they share.
		args = append(args, "--server-side", "--force-conflicts", "--field-manager="+fieldManagerPrefix+a.Name)
	}
	return a.m.until(ctx, func() error {
		_, err := a.m.kubectl(ctx, join(objects), args...)
		if err != nil && passing.MatchString(err.Error()) {
			return notYet{err}
		}
		return err
	})
}
