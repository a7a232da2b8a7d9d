package addon

import (
	"slices"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
)

// ChosenOf returns the names of a lock's addons that are among the chosen, of which nil stands for all.
func ChosenOf(lock *manifests.Lock, chosen []string) (names []string) {
	for _, locked := range lock.Addons {
		if chosen == nil || slices.Contains(chosen, locked.Name) {
			names = append(names, locked.Name)
		}
	}
	return names
}

// unpackChosen unpacks the addons that the cluster is to have, with those that they require.
func (m *Manager) unpackChosen() ([]*unpacked, error) {
	names := ChosenOf(m.Bundle.Lock, m.Chosen)
	if len(names) == 0 {
		return nil, nil
	}
	return m.unpackNamed(names)
}

// unpackToApply unpacks the named addons, which have to be chosen. With no name it takes all the chosen.
func (m *Manager) unpackToApply(names []string) ([]*unpacked, error) {
	if len(names) == 0 {
		return m.unpackChosen()
	}
	named, err := m.unpackNamed(names)
	if err != nil || m.Chosen == nil {
		return named, err
	}
	chosen, err := m.unpackChosen()
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if !hasAddon(chosen, name) {
			return nil, fault.Usage.Errorf("the environment has not chosen addon %s; "+
				"add it with `spraycan env update --addons`", name)
		}
	}
	return named, nil
}

func hasAddon(all []*unpacked, name string) bool {
	return slices.ContainsFunc(all, func(a *unpacked) bool { return a.Name == name })
}

// reportUnchosen says where the choice differs from the bundle, and returns the results for the addons that
// the cluster has without their being chosen.
func (m *Manager) reportUnchosen(chosen []*unpacked) (results Results, err error) {
	for _, name := range m.Chosen {
		if !hasAddon(chosen, name) {
			m.Log.Printf("bundle %s has no addon %s, which the environment has chosen",
				m.Bundle.ID(), text.Printable(name))
		}
	}
	for _, locked := range m.Bundle.Lock.Addons {
		r := m.records[locked.Name]
		if r == nil || r.Removed || hasAddon(chosen, locked.Name) {
			continue
		}
		a, err := m.unpack(locked)
		if err != nil {
			return nil, err
		}
		m.Log.Warnf("addon %s is not chosen, and stays as it is until `spraycan addon remove`", a.Name)
		result := r.result(stateUnmanaged)
		result.fromElsewhere = m.hasOther(a)
		results = append(results, result)
	}
	return results, nil
}
