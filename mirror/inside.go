package mirror

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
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
	if artifact.Size > imagescan.MaxSize {
		return nil, fmt.Errorf("%s is larger than the limit of %s", need.Ref, text.Size(imagescan.MaxSize))
	}
	return m.client.Cache.ReadAll(artifact.Blob)
}

// Release is a chart as one cluster installs it. Only Chart is required.
type Release struct {
	Chart           manifests.Need
	Name, Namespace string
	Values          manifests.Vars
	KubeVersion     string
	// Helm is the archive of a helm for this machine, for when PATH has none. Without a checksum,
	// the one that is published beside it counts.
	Helm manifests.File
}

// Render returns the manifests of a release, with its hooks and CRDs and without its tests.
// [Mirror.Lock] then pins the very chart that was rendered.
func (m *Mirror) Render(ctx context.Context, release Release) ([]byte, error) {
	artifact, err := m.obtain(ctx, release.Chart)
	if err != nil {
		return nil, err
	}
	var rendered []byte
	helm, err := m.helm(ctx, release.Helm)
	if err == nil {
		rendered, err = chart.Render(ctx, m.client.Cache, chart.Rendering{
			Helm: helm, Archive: artifact.Blob, Release: release.Name, Namespace: release.Namespace,
			KubeVersion: release.KubeVersion, Values: release.Values,
		})
	}
	if err != nil {
		return nil, fmt.Errorf("chart %s: %w", release.Chart.Ref, err)
	}
	return rendered, nil
}

func (m *Mirror) helm(ctx context.Context, pinned manifests.File) (string, error) {
	if program, err := exec.LookPath("helm"); err == nil {
		return program, nil
	}
	const advice = "finding its images takes helm 3 or later, and none is on PATH"
	if pinned.URL == "" && m.options.Offline {
		return "", fmt.Errorf("helm is not on PATH, and %w", ErrOffline)
	} else if pinned.URL == "" {
		return "", errors.New(advice + "; install it")
	}
	cache, key := m.client.Cache, "helm "+pinned.URL+" "+pinned.Checksum
	m.helmLock.Lock()
	defer m.helmLock.Unlock()
	release, cached := cache.Recall(key)
	if !cached && m.options.Offline {
		return "", fmt.Errorf("helm is not on PATH, and %w", ErrOffline)
	}
	if !cached {
		var err error
		if release, err = m.downloadHelm(ctx, pinned); err != nil {
			return "", fmt.Errorf("%s; downloading kubespray's failed: %w", advice, err)
		}
		if err := cache.Remember(key, release); err != nil {
			return "", err
		}
	}
	return chart.Unpack(cache, release)
}

func (m *Mirror) downloadHelm(ctx context.Context, pinned manifests.File) (manifests.Blob, error) {
	if pinned.Checksum == "" {
		line, err := m.client.Bytes(ctx, pinned.URL+".sha256sum", 1<<10)
		if err != nil {
			return manifests.Blob{}, err
		}
		sum, _, _ := strings.Cut(strings.TrimSpace(string(line)), " ")
		pinned.Checksum = "sha256:" + sum
	}
	return m.client.File(ctx, pinned.URL, pinned.Checksum)
}

// obtain pins a file or chart, once in a run, and makes sure that the cache has it.
func (m *Mirror) obtain(ctx context.Context, need manifests.Need) (manifests.Artifact, error) {
	cache, key := m.client.Cache, fmt.Sprint("pinned ", need.Kind, " ", need.Ref)
	if m.options.Offline {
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
