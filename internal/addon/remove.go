package addon

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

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
	results := Results{}
	var failures []error
	for _, name := range order {
		result, err := Result{Name: name, State: "skipped"}, error(nil)
		// What an addon requires stays as long as that does.
		if ctx.Err() == nil && len(m.requiring(name)) == 0 {
			result, err = m.remove(ctx, name)
		}
		results, failures = append(results, result), append(failures, err)
	}
	return results, errors.Join(append(failures, context.Cause(ctx))...)
}

// knownNames are those of the bundle, in its order, and then the cluster's others.
func (m *Manager) knownNames() (names []string) {
	for _, locked := range m.Bundle.Lock.Addons {
		names = append(names, locked.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(m.records)) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// requiring names the cluster's addons that require one.
func (m *Manager) requiring(name string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.records)), func(other string) bool { return !slices.Contains(m.records[other].Requires, name) })
}

func (m *Manager) checkRemoval(names []string) error {
	var problems []error
	known := m.knownNames()
	for _, name := range names {
		if !slices.Contains(known, name) {
			problems = append(problems, fmt.Errorf("neither the cluster nor bundle %s has an addon %q%s", m.Bundle.ID(), name, text.DidYouMean(name, known)))
		}
		for _, other := range m.requiring(name) {
			if !slices.Contains(names, other) {
				problems = append(problems, fmt.Errorf("addon %s requires %s; remove both, or %[1]s first", other, name))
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

func (m *Manager) remove(ctx context.Context, name string) (Result, error) {
	r := m.records[name]
	if r == nil {
		return Result{Name: name, State: "not applied"}, nil
	}
	result := r.result("removed")
	if m.DryRun {
		result.State = "would be removed"
	}
	source, err := m.findApplied(r)
	if err != nil {
		return r.result("failed"), err
	}
	var steps []step
	if source == nil {
		m.Log.Warnf("no installed bundle has addon %s as it was applied, so any uninstall hook is not run", name)
	} else {
		a := &application{carried: source, m: m}
		steps, result.Description = a.hookSteps("uninstall", a.Hooks.Uninstall), a.Description
	}
	unfinished := *r
	unfinished.Inputs = ""
	note := []step{{"", func(ctx context.Context) error { return m.saveRecord(ctx, unfinished) }}}
	// The hook may clear away what the guard would object to.
	if len(steps) > 0 {
		steps = slices.Concat(note, steps, m.guardSteps(r))
	} else {
		steps = slices.Concat(m.guardSteps(r), note)
	}
	steps = append(append(steps, m.uninstallSteps(*r)...), step{"", func(ctx context.Context) error { return m.deleteRecord(ctx, name) }})
	if err = m.perform(ctx, &result, steps); err == nil {
		delete(m.records, name)
	}
	return result, err
}

// own are a record's objects that no other addon has.
func (m *Manager) own(r record) []identity {
	shared := m.heldByOthers(r.Name)
	return where(r.Objects, func(id identity) bool { return !id.in(shared) })
}

// guardSteps stop a removal that would take, with a CRD, the resources that someone else made of it.
func (m *Manager) guardSteps(r *record) []step {
	crds := ofKind(m.own(*r), kindCRD)
	if m.Force {
		return nil
	}
	return stepFor("look for other users of", crds, func(ctx context.Context) error {
		existing, err := m.lookUp(ctx, crds)
		if err != nil || len(existing) == 0 {
			return err
		}
		var kinds, foreign []string
		for _, crd := range existing {
			kinds = append(kinds, crd.Metadata.Name)
		}
		resources, err := m.get(ctx, nil, strings.Join(kinds, ","), "--all-namespaces")
		for _, resource := range resources {
			if id := resource.identity(); len(resource.Metadata.OwnerReferences) == 0 && !id.in(r.Objects) {
				foreign = append(foreign, id.String())
			}
		}
		if len(foreign) > 0 {
			return fmt.Errorf("its CRDs would take with them %s; delete these first, or pass --force", strings.Join(foreign, ", "))
		}
		return err
	})
}

// uninstallSteps go backwards, so that an operator is still there to let go of its resources.
func (m *Manager) uninstallSteps(r record) []step {
	ids := m.own(r)
	slices.Reverse(ids)
	steps := slices.Concat(m.deleteSteps(inStage(ids, customResources)), m.deleteSteps(inStage(ids, workloads)))
	for _, release := range slices.Backward(r.Releases) {
		steps = append(steps, step{"uninstall the release " + release.String(), func(ctx context.Context) error { return m.uninstall(ctx, release) }})
	}
	return slices.Concat(steps, m.deleteSteps(inStage(ids, settings)), m.deleteSteps(ofKind(ids, kindCRD)), m.deleteSteps(ofKind(ids, kindNamespace)))
}

// harmless matches what kubectl says of an object whose kind is gone.
var harmless = regexp.MustCompile(`(?m)^(.*(no matches for kind|could not find the requested resource)|ensure CRDs are installed|[Ww]arning:).*$`)

func (m *Manager) deleteSteps(ids []identity) []step {
	return stepFor("delete", ids, func(ctx context.Context) error {
		// A namespace empties in its own time, and nothing comes after it.
		wait := fmt.Sprint("--wait=", ids[0].Kind != kindNamespace)
		_, err := m.kubectl(ctx, stubs(ids), "delete", "--filename=-", "--ignore-not-found", wait, "--timeout="+m.Timeout.String())
		if err != nil && strings.TrimSpace(harmless.ReplaceAllString(err.Error(), "")) == "" {
			return nil
		}
		return err
	})
}
