package addon

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spraycan/spraycan/addons"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/manifests"
)

// serverSide are the versions in which the API server does the applying, as large CRDs need.
const serverSide addons.Range = ">=1.22"

const fieldManagerPrefix = "spraycan-"

// Apply brings the named addons, or all the chosen, onto the cluster, each after what it requires.
// When one fails, those that do not depend on it still follow.
func (m *Manager) Apply(ctx context.Context, names []string) (Results, error) {
	end, err := m.begin(ctx)
	if err != nil {
		return nil, err
	}
	defer end()
	chosen, err := m.unpackToApply(names)
	if err != nil {
		return nil, err
	}
	var unchosen Results
	if len(names) == 0 {
		unchosen, err = m.reportUnchosen(chosen)
		if err != nil {
			return nil, err
		}
	}
	results := Results{}
	var wanted []*unpacked
	for _, a := range chosen {
		if m.hasNewer(a) && !m.AllowOlder {
			results = append(results, m.leaveNewer(a))
		} else {
			wanted = append(wanted, a)
		}
	}
	applications, err := m.prepareAll(ctx, wanted)
	if err != nil {
		return nil, err
	}
	applied, err := runAll(ctx, applications)
	return append(append(results, applied...), unchosen...), err
}

func runAll(ctx context.Context, applications []*application) (results Results, err error) {
	var failed []string
	var failures []error
	for _, a := range applications {
		result := a.result("skipped")
		isBlocked := slices.ContainsFunc(a.Requires, func(name string) bool { return slices.Contains(failed, name) })
		if isBlocked || ctx.Err() != nil {
			failed = append(failed, a.Name)
		} else if err := a.run(ctx, &result); err != nil {
			failed = append(failed, a.Name)
			failures = append(failures, err)
		}
		results = append(results, result)
	}
	return results, errors.Join(append(failures, context.Cause(ctx))...)
}

// application is one addon on its way to the cluster.
type application struct {
	*unpacked
	m       *Manager
	objects []object
	renamer renamer
	// before is the cluster's record, which is empty for a new addon, and after the one to end with.
	before, after record
	// repaired is set when an addon that has not changed turns out to differ from the cluster.
	repaired bool
}

// prepareAll reads the addons, and reports all that would stop one before anything changes.
func (m *Manager) prepareAll(ctx context.Context, wanted []*unpacked) (applications []*application, err error) {
	var problems []error
	for _, c := range wanted {
		a := &application{unpacked: c, m: m}
		applications = append(applications, a)
		if err := errors.Join(a.checkCluster(), a.prepare(), a.checkValuesKept()); err != nil {
			problems = append(problems, fmt.Errorf("addon %s: %w", a.Name, err))
		}
	}
	problems = append(problems, m.checkValues(ctx, wanted, m.facts.version))
	return applications, errors.Join(problems...)
}

// checkCluster fails if the addon cannot be applied to this cluster.
func (a *application) checkCluster() error {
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

// prepare reads the addon's objects, and makes the record to end with.
func (a *application) prepare() error {
	m := a.m
	if r := m.records[a.Name]; r != nil {
		a.before = *r
	}
	renamed := m.RenameImages || a.before.Renamed
	a.after = record{
		Name:          a.Name,
		Version:       a.Version,
		Requires:      a.Requires,
		Source:        a.blob.Digest,
		Bundle:        m.Bundle.ID(),
		Content:       digestOf(m.content(a.unpacked)),
		Values:        m.Values.digest(a.Name),
		Inputs:        m.inputs(a.unpacked, renamed),
		Renamed:       renamed,
		UninstallHook: new(len(a.Hooks.Uninstall) > 0),
	}
	a.renamer = m.renamerFor(a.unpacked, renamed || m.facts.docker)
	var problems []error
	for _, manifest := range a.Manifests {
		data, err := m.manifest(a.unpacked, manifest.URL)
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
		problems = append(problems, err)
		a.after.Releases = append(a.after.Releases, release{chart.Release, chart.Namespace})
	}
	a.after.Objects = identities(a.objects)
	return errors.Join(problems...)
}

func (a *application) run(ctx context.Context, result *Result) error {
	unchanged := a.before.Inputs == a.after.Inputs && a.before.Values == a.after.Values && !a.m.Force
	steps := a.firstSteps()
	lastSteps := a.lastSteps()
	if unchanged {
		a.after.Objects = among(a.after.Objects, a.before.Objects)
		steps = a.repairSteps()
		lastSteps = a.checkSteps()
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
		[]step{{"", a.recordStart}},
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

// repairSteps put back what was edited or deleted of an addon that has not changed.
func (a *application) repairSteps() []step {
	// A Job that has been cleared away is done.
	lasting := where(a.objects, func(o object) bool { return o.Kind != "Job" })
	return a.installSteps(lasting, true)
}

// recordStart records the old objects with the new, but no namespace that was there before the addon.
func (a *application) recordStart(ctx context.Context) error {
	known := slices.Concat(a.before.Objects, a.m.heldByOthers(a.Name))
	existing, err := a.m.lookUp(ctx, without(ofKind(a.after.Objects, kindNamespace), known))
	if err != nil {
		return err
	}
	a.after.Objects = without(a.after.Objects, identitiesOf(existing))
	return a.saveUnfinished(ctx)
}

// saveUnfinished records the objects and releases of both versions, as a failed run may leave either.
func (a *application) saveUnfinished(ctx context.Context) error {
	both := a.after
	both.Inputs = ""
	both.Objects = slices.Concat(a.dropped(), both.Objects)
	both.Releases = slices.Concat(a.droppedReleases(), both.Releases)
	both.Kept = among(a.before.Kept, a.dropped())
	return a.m.saveRecord(ctx, both)
}
