package addon

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spraycan/spraycan/addons"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/text"
)

// Remove takes the named addons, or all, off the cluster, each before what it requires. It goes by
// the cluster's records, so an addon need not be in the bundle any more.
func (m *Manager) Remove(ctx context.Context, names []string) (Results, error) {
	end, err := m.begin(ctx)
	if err != nil {
		return nil, err
	}
	defer end()
	if len(names) == 0 {
		names = slices.Collect(maps.Keys(m.records))
	}
	if err := m.checkRemoval(names); err != nil {
		return nil, fault.Usage.Wrap(err)
	}
	order, err := m.removalOrder(names)
	if err != nil {
		return nil, err
	}
	plan, err := m.planRemoval(ctx, order)
	if err != nil {
		return nil, err
	}
	results := Results{}
	var failures []error
	for _, name := range order {
		// What an addon requires stays as long as that does.
		if ctx.Err() != nil || len(m.requiring(name)) > 0 {
			results = append(results, Result{Name: name, State: "skipped"})
			continue
		}
		result, err := m.remove(ctx, name, plan)
		results = append(results, result)
		failures = append(failures, err)
	}
	return results, errors.Join(append(failures, context.Cause(ctx))...)
}

// knownNames are those of the bundle, in its order, and then the cluster's others.
func (m *Manager) knownNames() []string {
	names := ChosenOf(m.Bundle.Lock, nil)
	for _, name := range slices.Sorted(maps.Keys(m.records)) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// requiring names the cluster's addons that require one.
func (m *Manager) requiring(name string) []string {
	applied := slices.Sorted(maps.Keys(m.records))
	return where(applied, func(other string) bool { return slices.Contains(m.records[other].Requires, name) })
}

func (m *Manager) checkRemoval(names []string) error {
	var problems []error
	known := m.knownNames()
	for _, name := range names {
		if !slices.Contains(known, name) {
			problems = append(problems, fmt.Errorf("neither the cluster nor bundle %s has an addon %q%s",
				m.Bundle.ID(), name, text.DidYouMean(name, known)))
		}
		for _, other := range m.requiring(name) {
			if !slices.Contains(names, other) {
				problems = append(problems, fmt.Errorf("addon %s requires %s; remove both, or %[1]s first",
					other, name))
			}
		}
	}
	return errors.Join(problems...)
}

func (m *Manager) removalOrder(names []string) (order []string, err error) {
	var going []*addons.Addon
	stays := func(name string) bool { return !slices.Contains(names, name) }
	for _, name := range slices.DeleteFunc(m.knownNames(), stays) {
		a := &addons.Addon{Name: name}
		if r := m.records[name]; r != nil {
			a.Requires = slices.DeleteFunc(slices.Clone(r.Requires), stays)
		}
		going = append(going, a)
	}
	going, err = addons.Order(going)
	for _, a := range slices.Backward(going) {
		order = append(order, a.Name)
	}
	return order, err
}

func (m *Manager) remove(ctx context.Context, name string, plan *removal) (Result, error) {
	r := m.records[name]
	if r == nil {
		return Result{Name: name, State: "not applied"}, nil
	}
	result := r.result("removed")
	if m.DryRun {
		result.State = "would be removed"
	}
	ids, spared, err := m.objectsOfAddons(ctx, *r)
	if err != nil {
		return r.result("failed"), fmt.Errorf("addon %s: %w", name, err)
	}
	kept := among(plan.keep, slices.Concat(ids, spared))
	result.Kept = describe(kept)
	var hooks []step
	if source := plan.sources[name]; source != nil {
		a := &application{unpacked: source, m: m}
		hooks = a.hookSteps("uninstall", a.Hooks.Uninstall)
		result.Description = a.Description
	}
	unfinished := *r
	unfinished.Inputs = ""
	unfinished.Objects = slices.Concat(r.Objects, without(kept, r.Objects))
	steps := slices.Concat(
		[]step{{"", func(ctx context.Context) error { return m.saveRecord(ctx, unfinished) }}},
		hooks,
		m.guardSteps(ids, plan),
		m.uninstallSteps(*r, plan.keep),
		[]step{{"", func(ctx context.Context) error { return m.endRecord(ctx, r, kept) }}},
	)
	err = m.perform(ctx, &result, steps)
	if err == nil {
		delete(m.records, name)
	}
	return result, err
}

// endRecord deletes a removed addon's record, or leaves in it what was kept.
func (m *Manager) endRecord(ctx context.Context, r *record, kept []identity) error {
	if len(kept) == 0 {
		return m.deleteRecord(ctx, r.Name)
	}
	left := record{Name: r.Name, Version: r.Version, Source: r.Source, Objects: kept, Kept: kept, Removed: true}
	return m.saveRecord(ctx, left)
}

// guardSteps look for others' objects once more, after the hooks that might have cleared them away.
func (m *Manager) guardSteps(ids []identity, plan *removal) []step {
	if !plan.hasHooks || m.DeleteData || m.KeepData {
		return nil
	}
	definitions := inStage(ids, definitions)
	return stepFor("look for other users of", definitions, func(ctx context.Context) error {
		containers, err := m.lookUpWhole(ctx, definitions)
		if err != nil {
			return err
		}
		foreign, err := m.foreignIn(ctx, containers, plan.own)
		if err != nil {
			return err
		}
		return foreignError(containers, foreign)
	})
}

// uninstallSteps go backwards, so that an operator is still there to let go of its resources.
func (m *Manager) uninstallSteps(r record, keep []identity) []step {
	ids := without(r.Objects, slices.Concat(m.heldByOthers(r.Name), keep))
	slices.Reverse(ids)
	steps := slices.Concat(m.deleteSteps(inStage(ids, customResources)), m.deleteSteps(inStage(ids, workloads)))
	for _, release := range slices.Backward(r.Releases) {
		steps = append(steps, step{"uninstall the release " + release.String(), func(ctx context.Context) error {
			return m.uninstall(ctx, release, keep)
		}})
	}
	return slices.Concat(steps,
		m.deleteSteps(inStage(ids, settings)),
		m.deleteSteps(ofKind(ids, kindCRD)),
		m.deleteSteps(ofKind(ids, kindNamespace)))
}

func (m *Manager) deleteSteps(ids []identity) []step {
	return stepFor("delete", ids, func(ctx context.Context) error { return m.delete(ctx, ids) })
}

func (m *Manager) delete(ctx context.Context, ids []identity, flags ...string) error {
	if len(ids) == 0 {
		return nil
	}
	// A namespace empties in its own time, and nothing comes after it.
	wait := fmt.Sprint("--wait=", ids[0].Kind != kindNamespace)
	args := []string{"delete", "--filename=-", "--ignore-not-found", wait, "--timeout=" + m.Timeout.String()}
	_, err := m.kubectl(ctx, stubs(ids), append(args, flags...)...)
	if err != nil && isKindGone(err) {
		return nil
	}
	return err
}
