package mirror

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"

	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/chart"
)

// Release is a chart as one cluster installs it. Only Chart is required.
type Release struct {
	Chart           manifests.Need
	Name, Namespace string
	Values          manifests.Vars
	KubeVersion     string
	// APIs are those that the cluster serves, such as "batch/v1/CronJob".
	APIs []string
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
			KubeVersion: release.KubeVersion, Values: release.Values, APIs: release.APIs,
		})
	}
	if err != nil {
		return nil, fmt.Errorf("chart %s: %w", release.Chart.Ref, err)
	}
	return rendered, nil
}

// helm returns the path of the helm on PATH, or else of the pinned one, which it downloads once.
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
	cache := m.client.Cache
	key := "helm " + pinned.URL + " " + pinned.Checksum
	m.helmLock.Lock()
	defer m.helmLock.Unlock()
	release, cached := cache.Recall(key)
	if !cached && m.options.Offline {
		return "", fmt.Errorf("helm is not on PATH, and %w", ErrOffline)
	}
	if !cached {
		var err error
		release, err = m.downloadHelm(ctx, pinned)
		if err != nil {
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
