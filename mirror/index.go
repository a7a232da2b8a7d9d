package mirror

import (
	"errors"
	"maps"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/manifests"
)

// Index writes the repositories that serve a lock's artifacts into the cache, and returns their path table.
// It needs the artifacts fetched.
func (m *Mirror) Index(lock *manifests.Lock, signer bundle.IndexSigner) (map[string]manifests.Blob, error) {
	for i := range lock.Artifacts {
		if _, err := m.handlerOf(lock.Artifacts[i].Need); err != nil {
			return nil, err
		}
	}
	paths := map[string]manifests.Blob{}
	var failures []error
	for _, h := range m.handlers {
		if repository, ok := h.downloader().(indexer); ok {
			files, err := repository.Index(lock.Find(h.kind), signer)
			maps.Copy(paths, files)
			failures = append(failures, err)
		}
	}
	return paths, errors.Join(failures...)
}
