package mirror

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/imagescan"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/chart"
)

// Read returns a file that a plan looks inside. [Mirror.Lock] then pins those very bytes.
func (m *Mirror) Read(ctx context.Context, need manifests.Need) ([]byte, error) {
	artifact, err := m.obtain(ctx, need)
	if err != nil {
		return nil, err
	}
	var limit int64 = imagescan.MaxSize
	if need.Kind == manifests.KindChart {
		limit = chart.MaxArchiveSize
	}
	if artifact.Size > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %s", need.Ref, text.Size(limit))
	}
	return m.client.Cache.ReadAll(artifact.Blob)
}

// obtain pins a file or chart, once in a run, and makes sure that the cache has it.
func (m *Mirror) obtain(ctx context.Context, need manifests.Need) (manifests.Artifact, error) {
	cache := m.client.Cache
	key := fmt.Sprint("pinned ", need.Kind, " ", need.Ref)
	need.Local = m.IsLocal(need)
	if m.options.Offline && !need.Local {
		return m.recall(need, key)
	}
	first := pinOnce(sync.OnceValues(func() (manifests.Artifact, error) { return m.pin(ctx, need) }))
	pin, _ := m.obtained.LoadOrStore(artifactKey{need.Kind, need.Ref}, first)
	artifact, err := pin.(pinOnce)()
	if err == nil {
		err = m.Fetch(ctx, []manifests.Artifact{artifact})
	}
	if err != nil {
		return artifact, err
	}
	data, _ := json.Marshal(artifact) // strings and numbers always encode
	note, err := cache.PutBytes(data)
	if err != nil {
		return artifact, err
	}
	return artifact, cache.Remember(key, note)
}

// recall answers from the lock, by checksum, or with what the last run obtained.
func (m *Mirror) recall(need manifests.Need, key string) (manifests.Artifact, error) {
	cache := m.client.Cache
	artifact, known := m.earlier(need)
	if blob, ok := cache.Stat(need.Checksum); ok {
		return manifests.Artifact{Need: need, Blob: blob}, nil
	}
	if note, ok := cache.Recall(key); ok && (!known || !stillServes(artifact, need)) {
		data, err := cache.ReadAll(note)
		known = err == nil && json.Unmarshal(data, &artifact) == nil
	}
	if !known || !stillServes(artifact, need) || !cache.Has(artifact.Blob) {
		return artifact, fmt.Errorf("%s is %w", need.Ref, ErrOffline)
	}
	return artifact, nil
}

// Unpack returns the files of an artifact that is a tarball, if the cache has it.
func (m *Mirror) Unpack(artifact manifests.Artifact) (fs.FS, error) {
	if !m.client.Cache.Has(artifact.Blob) {
		return nil, fmt.Errorf("%s is %w", artifact.Ref, ErrOffline)
	}
	dir, err := m.unpack(artifact.Blob)
	return os.DirFS(dir), err
}

func (m *Mirror) unpack(tarball manifests.Blob) (dir string, err error) {
	cache := m.client.Cache
	dir = filepath.Join(cache.Dir(), "trees", strings.TrimPrefix(tarball.Digest, "sha256:"))
	return dir, fileio.ExtractTarOnce(dir, func(use func(io.Reader) error) error { return cache.Read(tarball, use) })
}
