package mirror

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/mirror/internal/tree"
)

const officialSource = "https://github.com/kubernetes-sigs/kubespray"

var (
	remoteSource  = regexp.MustCompile(`^([a-z+]+://|[\w.-]+@[\w.-]+:)`)
	archiveSource = regexp.MustCompile(`^https?://.*(\.tar|\.tar\.gz|\.tgz)(\?.*)?$`)
	// A release tag or a whole commit does not move, so the cache may answer for it.
	fixedVersion = regexp.MustCompile(`^(v\d+\.\d+\.\d+|[0-9a-f]{40})$`)
)

// ErrOffline says that a Mirror that may not fetch needs something that the cache lacks.
var ErrOffline = errors.New("not in the cache")

// sourceFetcher handles kubespray itself. The spec says where that comes from, and how it is patched.
type sourceFetcher struct{ m *Mirror }

func (f sourceFetcher) Pin(
	ctx context.Context, need manifests.Need, _ manifests.Artifact,
) (manifests.Artifact, error) {
	source, err := f.m.pinPatchedSource(ctx)
	source.Need = need
	return source, err
}

func (f sourceFetcher) Fetch(ctx context.Context, _ manifests.Artifact, _ []manifests.Part) error {
	_, err := f.m.pinPatchedSource(ctx)
	return err
}

// sourceURL returns where kubespray comes from, or "" if that is a local directory or tarball.
func (m *Mirror) sourceURL() string {
	k := m.spec.Kubespray
	switch {
	case k.Source == "":
		return officialSource + "/archive/" + k.Version + ".tar.gz"
	case remoteSource.MatchString(k.Source):
		return k.Source
	}
	return ""
}

// isLocalGit reports whether kubespray comes from a git repository on this machine.
func (m *Mirror) isLocalGit() bool { return strings.HasPrefix(m.sourceURL(), "file://") }

// isRemoteSource reports whether kubespray comes from another machine.
func (m *Mirror) isRemoteSource() bool { return m.sourceURL() != "" && !m.isLocalGit() }

// SourceNeed is kubespray's own line in the plan.
func (m *Mirror) SourceNeed() manifests.Need {
	need := manifests.Need{
		Kind:   manifests.KindSource,
		Ref:    "kubespray",
		Origin: manifests.OriginController,
		Why:    "kubespray itself",
	}
	if url := m.sourceURL(); url != "" {
		need.Ref = secret.WithoutCredentials(url)
	}
	return need
}

// Source pins kubespray by its content, and returns the tree exactly as a site will unpack it.
// A remote source that the earlier lock pins must still have that content.
func (m *Mirror) Source(ctx context.Context) (manifests.Artifact, fs.FS, error) {
	if err := m.screen.URL(m.SourceNeed()); err != nil {
		return manifests.Artifact{}, nil, err
	}
	source, err := m.pinPatchedSource(ctx)
	if err != nil {
		return source, nil, fmt.Errorf("kubespray: %w", err)
	}
	if dir := m.sourceDir(); dir != "" && m.screen.Withheld() > 0 {
		return source, os.DirFS(dir), nil // A gap stops the lock, and the plan finds its other gaps in the whole tree.
	}
	dir, err := m.unpack(source.Blob)
	if err == nil {
		err = checkWhole(dir)
	}
	return source, os.DirFS(dir), err
}

// pinSource pins kubespray as it is before the spec's patches.
func (m *Mirror) pinSource(ctx context.Context) (source manifests.Artifact, err error) {
	source = manifests.Artifact{Need: m.SourceNeed(), Version: m.spec.Kubespray.Version}
	if m.sourceURL() == "" {
		source.Blob, err = m.packLocalSource()
		return source, err
	}
	cache := m.client.Cache
	locked, isLocked := m.earlier(source.Need)
	locked = unpatched(locked)
	isLocked = isLocked && locked.Version == source.Version
	revision := source.Version
	if isLocked {
		revision = locked.Commit
	}
	switch {
	case m.isLocalGit():
		commit, err := m.packLocalCommit(ctx, revision, locked)
		source.Blob = commit.Blob
		source.Commit = commit.ID
		return source, err
	case isLocked && cache.Has(locked.Blob):
		return locked, nil
	}
	key := "source " + source.Ref + " " + source.Version
	isFixed := archiveSource.MatchString(source.Ref) && fixedVersion.MatchString(source.Version)
	mayRecall := !isLocked && !m.options.Update && (m.options.Offline || isFixed)
	if blob, ok := cache.Recall(key); ok && mayRecall {
		source.Blob = blob
		return source, nil
	}
	err = m.downloadSource(ctx, &source, revision)
	if err != nil {
		return source, err
	}
	if isLocked && source.Blob != locked.Blob {
		return source, fault.Mismatch.Errorf("the files of %s changed: the lock has %s, upstream now %s; "+
			"if you trust them, run `spraycan refresh`", source.Ref, locked.Digest, source.Digest)
	}
	return source, cache.Remember(key, source.Blob)
}

// downloadSource packs a remote archive, or a revision of a remote repository, and sets the source's bytes.
func (m *Mirror) downloadSource(ctx context.Context, source *manifests.Artifact, revision string) (err error) {
	switch {
	case m.options.Offline:
		return ErrOffline
	case archiveSource.MatchString(source.Ref):
		source.Blob, err = tree.FromURL(ctx, m.client, m.sourceURL(), m.belongsInRelease)
	default:
		var commit tree.Commit
		commit, err = tree.FromGit(ctx, m.client, m.sourceURL(), revision, m.chooseFromRelease)
		source.Blob = commit.Blob
		source.Commit = commit.ID
	}
	if errors.Is(err, fetch.ErrNotFound) {
		return fmt.Errorf("%w; check kubespray.version", err)
	}
	return err
}
