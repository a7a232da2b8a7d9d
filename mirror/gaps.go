package mirror

import (
	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/mirror/internal/gaps"
)

// pinning returns a client for pinning the set or file of this name, and a function to call
// afterwards. That reports the gaps that were found, and keeps them for the lock.
func (m *Mirror) pinning(name string) (client *fetch.Client, done func()) {
	found := &gap.Collector{}
	return m.client.WithGaps(found), func() { m.report(name, found.Take()) }
}

// reportRecorded reports the gaps that the earlier lock has for a set or file that stays pinned.
func (m *Mirror) reportRecorded(name string) {
	var recorded gap.List
	for _, id := range m.options.Earlier.Gaps[name] {
		recorded.Add(gaps.FromID(id))
	}
	m.report(name, recorded)
}

func (m *Mirror) report(name string, found gap.List) {
	if len(found) > 0 {
		m.client.Gaps.Add(found...)
		m.found.Store(name, found)
	}
}

// gapsOf returns what was reported for a set or file.
func (m *Mirror) gapsOf(name string) gap.List {
	found, _ := m.found.Load(name)
	list, _ := found.(gap.List)
	return list
}

// recordGaps writes the IDs of the gaps of a set or file into the lock.
func (m *Mirror) recordGaps(name string, lock *manifests.Lock) {
	for _, g := range m.gapsOf(name) {
		if lock.Gaps == nil {
			lock.Gaps = map[string][]string{}
		}
		lock.Gaps[name] = append(lock.Gaps[name], g.ID)
	}
}
