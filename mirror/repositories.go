package mirror

import (
	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/manifests"
)

// Requests lists what is asked of the solvers, before dependencies. It fetches nothing.
func (m *Mirror) Requests(wants Wants) ([]manifests.Need, error) {
	sets, err := m.sets(wants)
	var needs []manifests.Need
	for _, set := range sets {
		needs = append(needs, set.needs...)
	}
	return needs, err
}

func (m *Mirror) sets(wants Wants) ([]set, error) { return nil, nil }

// Index writes the repositories for a lock's packages, wheels and Galaxy content into the cache,
// and returns their path table. It needs the lock's artifacts fetched.
func (m *Mirror) Index(lock *manifests.Lock, signer bundle.IndexSigner) (map[string]manifests.Blob, error) {
	return nil, nil
}
