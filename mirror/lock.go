package mirror

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/chart"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
)

// Wants is what to pin, besides what the spec itself says of the controller and Galaxy.
type Wants struct {
	// Downloads are files, images and charts.
	Downloads []manifests.Need
	Packages  []Packages
	// Requirements is kubespray's requirements.txt.
	Requirements []byte
}

// Packages is what one kind of node installs.
type Packages struct {
	Node manifests.Node
	// Needs have a name for their Ref, with any version as the node's package manager spells it.
	Needs []manifests.Need
	// Optional are the refs among Needs that the repositories may lack.
	Optional []string
	// Repos come on top of the node's own.
	Repos []manifests.Repo
}

// Lock pins everything, and adds it to lock. It goes on after a failure, and reports all of them.
func (m *Mirror) Lock(ctx context.Context, wants Wants, lock *manifests.Lock) error {
	if err := m.useCertificates(); err != nil {
		return err
	}
	sets, python, err := m.sets(wants)
	if err != nil {
		return err
	}
	lock.Python = python
	pinned := make([]manifests.Artifact, len(wants.Downloads))
	failures := []error{fetch.Each(ctx, wants.Downloads, func(i int, need manifests.Need) error {
		artifact, err := m.lockDownload(ctx, need)
		if err == nil {
			pinned[i] = artifact
		}
		return err
	})}
	lock.Artifacts = append(lock.Artifacts, slices.DeleteFunc(pinned, func(a manifests.Artifact) bool { return a.Digest == "" })...)
	for _, need := range wants.Downloads {
		m.recordGaps(need.Ref, lock)
	}
	for _, set := range sets {
		failures = append(failures, m.lockSet(ctx, set, lock))
	}
	slices.SortStableFunc(lock.Artifacts, func(a, b manifests.Artifact) int { return a.Compare(b.Need) })
	return errors.Join(append(failures, chart.Check(lock.Find(manifests.KindChart)))...)
}

func (m *Mirror) lockDownload(ctx context.Context, need manifests.Need) (manifests.Artifact, error) {
	pin, ok := m.obtained.Load(artifactKey{need.Kind, need.Ref})
	if !ok {
		return m.pin(ctx, need)
	}
	artifact, err := pin.(func() (manifests.Artifact, error))()
	artifact.Need = need
	return artifact, err
}

func (m *Mirror) pin(ctx context.Context, need manifests.Need) (manifests.Artifact, error) {
	earlier, isPinned := m.earlier(need)
	isPinned = isPinned && stillServes(earlier, need)
	earlier.Need = need
	if isPinned && !m.dropIfBad(ctx, earlier) {
		if hasNoChecksum(need) {
			m.reportRecorded(need.Ref)
		}
		return earlier, nil
	}
	if m.options.Frozen {
		return earlier, fault.Usage.Errorf("%s is needed (%s), and the lock does not pin it so", need.Ref, need.Why)
	}
	if need.Kind == manifests.KindImage {
		return m.images.Lock(ctx, need, earlier.Digest)
	}
	if need.Kind == manifests.KindChart {
		return m.charts.Lock(ctx, need)
	}
	client, done := m.pinning(need.Ref)
	defer done()
	blob, err := client.File(ctx, need.Ref, need.Checksum)
	return manifests.Artifact{Need: need, Blob: blob}, fetch.OfferAccept(err, need.Ref)
}

func stillServes(earlier manifests.Artifact, need manifests.Need) bool {
	if need.Kind == manifests.KindImage {
		return slices.Equal(earlier.Platforms, need.Platforms)
	}
	if strings.HasPrefix(need.Checksum, "sha512:") {
		return need.Checksum == earlier.Checksum // Fetch checks it against the bytes
	}
	return need.Checksum == "" || need.Checksum == earlier.Digest
}
