package addon

import (
	"context"
	"slices"

	"github.com/spraycan/spraycan/internal/fault"
)

// removal is the plan for all the addons that go, before any of them is touched.
type removal struct {
	// sources are the addons as they were applied, where the site still has them.
	sources map[string]*unpacked
	// hasHooks is set if an uninstall hook may yet clear away objects that are in the way.
	hasHooks bool
	own      ownership
	keep     []identity
}

// planRemoval finds what has to stay, and refuses if the addons would take others' objects with them.
func (m *Manager) planRemoval(ctx context.Context, names []string) (*removal, error) {
	plan := &removal{sources: map[string]*unpacked{}}
	var going []record
	for _, name := range names {
		if m.records[name] == nil {
			continue
		}
		going = append(going, *m.records[name])
		source, err := m.uninstallSource(m.records[name])
		if err != nil {
			return nil, err
		}
		plan.sources[name] = source
		plan.hasHooks = plan.hasHooks || source != nil && len(source.Hooks.Uninstall) > 0
	}
	if m.DeleteData {
		return plan, nil
	}
	ids, spared, err := m.objectsOfAddons(ctx, going...)
	if err != nil {
		return nil, err
	}
	existing, err := m.lookUpWhole(ctx, slices.Concat(ids, spared))
	if err != nil {
		return nil, err
	}
	plan.own = ownershipOf(existing, going)
	containers := containersAmong(existing, ids)
	foreign, err := m.foreignIn(ctx, containers, plan.own)
	if err != nil {
		return nil, err
	}
	if !m.KeepData {
		foreign = slices.DeleteFunc(foreign, func(l live) bool { return plan.hasHooks && !isVolume(l.identity()) })
		if err := foreignError(containers, foreign); err != nil {
			return nil, fault.Usage.Errorf("nothing was removed: %w", err)
		}
	}
	data, err := m.dataAmong(ctx, existing)
	if err != nil {
		return nil, err
	}
	for _, r := range going {
		earlier := where(r.Kept, func(id identity) bool { return id.stage() != definitions })
		data = append(data, without(among(identitiesOf(existing), earlier), data)...)
	}
	plan.keep = data
	staying := slices.Concat(data, identitiesOf(foreign))
	for _, container := range containers {
		if slices.ContainsFunc(staying, container.contains) {
			plan.keep = append(plan.keep, container.identity())
		}
	}
	return plan, nil
}

// uninstallSource unpacks an addon as it was applied. It is nil if there is no hook to run from it.
func (m *Manager) uninstallSource(r *record) (*unpacked, error) {
	if r.Removed {
		return nil, nil
	}
	source, err := m.findApplied(r)
	switch {
	case source != nil || err != nil:
	case r.UninstallHook == nil:
		m.Log.Warnf("no installed bundle has addon %s as it was applied, so any uninstall hook is not run", r.Name)
	case *r.UninstallHook && !m.Force:
		err = fault.Missing.Errorf("addon %s has an uninstall hook, and no installed bundle has it as it was applied; "+
			"install that bundle again, apply the addon of another, or pass --force to do without the hook", r.Name)
	}
	return source, err
}

// objectsOfAddons returns what goes with these addons: the objects of their manifests that no other addon
// has, and those of their releases. Those that a chart tells helm to leave are returned apart.
func (m *Manager) objectsOfAddons(ctx context.Context, records ...record) (ids, spared []identity, err error) {
	var names []string
	for _, r := range records {
		names = append(names, r.Name)
	}
	for _, r := range records {
		ids = append(ids, without(r.Objects, m.heldByOthers(names...))...)
		for _, release := range r.Releases {
			objects, err := m.objectsHelmMayDelete(ctx, release)
			if err != nil {
				return nil, nil, err
			}
			for _, o := range objects {
				if o.isSparedByHelm() {
					spared = append(spared, o.identity)
				} else {
					ids = append(ids, o.identity)
				}
			}
		}
	}
	return ids, spared, nil
}
