package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/manifests"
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
	// Files answer the needs that are their requests.
	Files []*PackageFile
	// Installed is what surveys found on such nodes, and Updates has a need for each of its names to keep up to date.
	Installed []manifests.Installation
	Updates   []manifests.Need
}

// Lock pins everything, and adds it to lock. It goes on after a failure, and reports all of them.
func (m *Mirror) Lock(ctx context.Context, wants Wants, lock *manifests.Lock) error {
	if err := errors.Join(m.useCertificates(), m.checkVerifications(wants.Downloads)); err != nil {
		return err
	}
	lock.Signatures = m.signatureState()
	sets, err := m.sets(wants)
	if err != nil {
		return err
	}
	batch := m.client.Log.StartBatch("locking")
	defer batch.End()
	var setTasks []*ui.Task
	for _, s := range sets {
		setTasks = append(setTasks, batch.Add(s.name, ui.UnknownSize, 1))
	}
	failures := []error{m.lockDownloads(ctx, batch, wants.Downloads, lock)}
	for i, s := range sets {
		err := m.lockSet(ctx, s, lock)
		setTasks[i].Done(err)
		failures = append(failures, err)
	}
	slices.SortStableFunc(lock.Artifacts, func(a, b manifests.Artifact) int { return a.Compare(b.Need) })
	for _, h := range m.handlers {
		if h.check != nil {
			failures = append(failures, h.check(lock.Find(h.kind)))
		}
	}
	return errors.Join(failures...)
}

// lockDownloads pins needs several at a time, and adds to lock those that it could pin.
func (m *Mirror) lockDownloads(
	ctx context.Context, batch *ui.Batch, needs []manifests.Need, lock *manifests.Lock,
) error {
	tasks := make([]*ui.Task, len(needs))
	for i, need := range needs {
		tasks[i] = batch.Add(need.Ref, ui.UnknownSize, 1)
	}
	pinned := make([]manifests.Artifact, len(needs))
	err := fetch.Each(ctx, needs, func(i int, need manifests.Need) error {
		artifact, err := m.lockDownload(tasks[i].Context(ctx), need)
		if err == nil {
			pinned[i] = artifact
		}
		if !m.hasAll(artifact) {
			tasks[i].Silence() // It gets its line when Fetch has brought the rest.
		}
		tasks[i].Done(err)
		return err
	})
	for i, artifact := range pinned {
		if artifact.Digest != "" {
			lock.Artifacts = append(lock.Artifacts, artifact)
		}
		m.recordGaps(needs[i].Ref, lock)
	}
	return err
}

func (m *Mirror) hasAll(artifact manifests.Artifact) bool {
	return !slices.ContainsFunc(artifact.Blobs(), func(blob manifests.Blob) bool { return !m.client.Cache.Has(blob) })
}

// lockDownload pins a need, to the very bytes that a plan looked inside if it did.
func (m *Mirror) lockDownload(ctx context.Context, need manifests.Need) (manifests.Artifact, error) {
	pin, ok := m.obtained.Load(artifactKey{need.Kind, need.Ref})
	if !ok {
		return m.pin(ctx, need)
	}
	artifact, err := pin.(pinOnce)()
	artifact.Need = need
	return artifact, err
}

// pin answers a need from the earlier lock if it can, and else from upstream.
func (m *Mirror) pin(ctx context.Context, need manifests.Need) (manifests.Artifact, error) {
	h, err := m.handlerOf(need)
	if err != nil {
		return manifests.Artifact{}, err
	}
	if h.fetcher == nil {
		return manifests.Artifact{}, fmt.Errorf("%s: a %s cannot be pinned alone", need.Ref, need.Kind.Info().Noun)
	}
	if item := m.local.find(need); item != nil {
		return m.pinLocal(ctx, h, item, need)
	}
	earlier, isPinned := m.earlier(need)
	if isPinned && stillServes(earlier, need) {
		earlier.Need = need
		if !m.dropIfBad(ctx, earlier) {
			if hasNoChecksum(need) {
				m.reportRecorded(need.Ref)
			}
			return h.completed(ctx, earlier, true)
		}
	}
	if m.options.Frozen {
		return manifests.Artifact{}, notPinned(need, earlier)
	}
	artifact, err := h.fetcher.Pin(ctx, need, earlier)
	if err != nil {
		return artifact, m.hintAtArchives(need, err)
	}
	return h.completed(ctx, artifact, false)
}

// stillServes reports whether an artifact that was pinned for a need's ref answers the need as it is now.
func stillServes(earlier manifests.Artifact, need manifests.Need) bool {
	if need.Kind.Info().PerPlatform {
		return slices.Equal(earlier.Platforms, need.Platforms)
	}
	if strings.HasPrefix(need.Checksum, "sha512:") {
		return need.Checksum == earlier.Checksum // Fetch checks it against the bytes
	}
	return need.Checksum == "" || need.Checksum == earlier.Digest
}

// NotPinnedError says that a frozen lock does not pin a need, or a set, as it is asked for now.
type NotPinnedError struct {
	// Either Need or Set is given.
	Need manifests.Need
	Set  string

	message string
}

func (e *NotPinnedError) Error() string { return e.message }

// Unwrap gives the error its exit code.
func (e *NotPinnedError) Unwrap() error { return fault.Usage }

// notPinned says how a lock that must not change differs from a need.
func notPinned(need manifests.Need, earlier manifests.Artifact) error {
	difference := "the lock does not pin it"
	switch {
	case earlier.Digest == "":
	case need.Kind.Info().PerPlatform:
		difference += fmt.Sprintf(" for %s, but for %s",
			strings.Join(need.Platforms, ", "), strings.Join(earlier.Platforms, ", "))
	default:
		difference += fmt.Sprintf(" as %s, but as %s", need.Checksum, cmp.Or(earlier.Checksum, earlier.Digest))
	}
	message := fmt.Sprintf("%s is needed (%s), and %s", need.Ref, need.Why, difference)
	return &NotPinnedError{Need: need, message: message}
}
