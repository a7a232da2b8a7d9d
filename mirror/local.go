package mirror

import (
	"context"
	"crypto/sha512"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/secret/localtree"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/chart"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/mirror/internal/filetype"
	"github.com/spraycan/spraycan/mirror/internal/local"
)

// ErrWithheld says that something on the builder's disk was not read, as it holds a secret. A gap says which.
var ErrWithheld = chart.ErrWithheld

// localItem is something on the builder's disk. It answers each need for its name in place of upstream, and is
// read again in every run.
type localItem struct {
	path string
	// check, if set, finds what a plan can: mistakes, and secrets.
	check func(ctx context.Context, need manifests.Need) error
	// store puts its bytes into the cache, and returns all of its artifact but the need.
	store func(ctx context.Context, need manifests.Need) (manifests.Artifact, error)
}

// localItems has each *localItem by its kind and the Key of its reference.
type localItems struct{ sync.Map }

func (l *localItems) add(need manifests.Need, item *localItem) {
	l.Store(artifactKey{need.Kind, need.Reference().Key}, item)
}

func (l *localItems) find(need manifests.Need) *localItem {
	found, _ := l.Load(artifactKey{need.Kind, need.Reference().Key})
	item, _ := found.(*localItem)
	return item
}

// aboutLocal names a file in its error, which is the user's to mend unless it is the cache's.
func aboutLocal(path string, err error) error {
	if err == nil {
		return nil
	}
	return fault.Usage.Errorf("%s: %w", path, err)
}

// IsLocal reports whether a need is answered from the builder's disk.
func (m *Mirror) IsLocal(need manifests.Need) bool { return m.local.find(need) != nil }

// CheckLocal looks inside what the builder's disk has for needs. The secrets there become gaps.
func (m *Mirror) CheckLocal(ctx context.Context, needs []manifests.Need) error {
	var failures []error
	for _, need := range needs {
		if item := m.local.find(need); item != nil && item.check != nil {
			failures = append(failures, aboutLocal(item.path, item.check(ctx, need)))
		}
	}
	return errors.Join(failures...)
}

// pinLocal pins what an item is now. A frozen lock has to have just that.
func (m *Mirror) pinLocal(
	ctx context.Context, h handler, item *localItem, need manifests.Need,
) (manifests.Artifact, error) {
	artifact, err := item.store(ctx, need)
	if err != nil {
		return manifests.Artifact{}, aboutLocal(item.path, err)
	}
	artifact.Need = need
	artifact.Local = true
	earlier, isPinned := m.pinned[artifactKey{need.Kind, need.Ref}]
	switch {
	case m.options.Frozen && (!isPinned || need.Kind.Info().PerPlatform && !stillServes(earlier, need)):
		return manifests.Artifact{}, notPinned(need, earlier)
	case m.options.Frozen && earlier.Blob != artifact.Blob:
		return manifests.Artifact{}, &NotPinnedError{Need: need, message: changedLocally(item.path, need.Ref)}
	case isPinned && need.Kind.Info().PerPlatform && earlier.Blob != artifact.Blob && stillServes(earlier, need):
		m.client.Log.Warnf("%s has changed and keeps its tag, so a node that has the old image goes on running it; "+
			"give it a new tag, or set imagePullPolicy: Always", need.Ref)
	}
	// A signer was found among the attachments, so it holds while those that travel are the same.
	hasSameSignatures := !m.spec.Images.CarriesSignatures() || slices.Equal(earlier.Parts, artifact.Parts)
	if earlier.Blob == artifact.Blob && hasSameSignatures {
		artifact.Signer = earlier.Signer
	}
	return h.completed(ctx, artifact, false)
}

func changedLocally(path, ref string) string {
	return fmt.Sprintf("%s (%s) has changed since it was locked; restore it, or run `spraycan lock`", path, ref)
}

// localDownloader brings what the cache lacks of an artifact from the builder's disk.
type localDownloader struct{ m *Mirror }

func (d localDownloader) Fetch(ctx context.Context, artifact manifests.Artifact, _ []manifests.Part) error {
	item := d.m.local.find(artifact.Need)
	if artifact.Kind == manifests.KindPackage {
		item = d.m.local.find(packageNeed(artifact.Blob))
	}
	if item == nil {
		return fault.Usage.Errorf("%s is from this machine, and the spec no longer has it; run `spraycan lock`",
			artifact.Ref)
	}
	stored, err := item.store(ctx, artifact.Need)
	if err == nil && stored.Blob != artifact.Blob {
		return fault.Usage.Errorf("%s", changedLocally(item.path, artifact.Ref))
	}
	return aboutLocal(item.path, err)
}

// AddFile takes the file at path in place of a download, and returns its ref: its URL, or else one of its name.
func (m *Mirror) AddFile(path, url string) (ref string, err error) {
	ref = url
	if url == "" {
		ref = manifests.LocalPrefix + filepath.Base(path)
	}
	need := manifests.Need{Kind: manifests.KindFile, Ref: ref}
	if other := m.local.find(need); other != nil && !haveSameContent(other.path, path) {
		return "", fault.Usage.Errorf("%s and %s would both be served as /files/%s; rename one, or give it a `url`",
			other.path, path, need.Reference().Key)
	}
	m.local.add(need, &localItem{
		path:  path,
		check: func(ctx context.Context, need manifests.Need) error { return m.checkFile(ctx, path, need) },
		store: func(_ context.Context, need manifests.Need) (manifests.Artifact, error) {
			blob, err := m.storeFile(path, need)
			return manifests.Artifact{Blob: blob}, err
		},
	})
	return ref, nil
}

func describeFile(path string) (blob manifests.Blob, err error) {
	err = local.Read(path, func(content *io.SectionReader) (err error) {
		blob, err = local.Describe(content)
		return err
	})
	return blob, err
}

func haveSameContent(first, second string) bool {
	if first == second {
		return true
	}
	a, firstErr := describeFile(first)
	b, secondErr := describeFile(second)
	return firstErr == nil && secondErr == nil && a == b
}

func (m *Mirror) checkFile(ctx context.Context, path string, need manifests.Need) error {
	return local.Read(path, func(content *io.SectionReader) error {
		name := filepath.Base(path)
		if need.Checksum == "" {
			err := filetype.CheckLocal(ctx, name, content)
			if errors.Is(err, filetype.ErrBroken) {
				return fmt.Errorf("%w; copy it again, or if these bytes are the file, give its checksum", err)
			}
			if err != nil {
				return err
			}
		}
		return m.screen.Stream("file", name, content)
	})
}

// storeFile puts a file into the cache, unless it is there, and holds it to the need's checksum.
func (m *Mirror) storeFile(path string, need manifests.Need) (blob manifests.Blob, err error) {
	cache := m.client.Cache
	err = local.Read(path, func(content *io.SectionReader) error {
		blob, err = local.Describe(content)
		got := blob.Digest
		if err == nil && strings.HasPrefix(need.Checksum, "sha512:") {
			sum := sha512.New()
			err = store.Copy(sum, local.FromStart(content))
			got = fmt.Sprintf("sha512:%x", sum.Sum(nil))
		}
		if err == nil && need.Checksum != "" && need.Checksum != got {
			return fetch.OfferAccept(&fetch.ChecksumError{Want: need.Checksum, Got: got}, need.Ref)
		}
		if err == nil && !cache.Has(blob) {
			_, err = cache.Put(store.Verify(content, blob))
		}
		if err == nil && got != blob.Digest {
			err = cache.Remember(got, blob)
		}
		return err
	})
	return blob, err
}

// AddChart takes the chart in a directory or archive, and returns it with its name and version.
// An entry that states those too has to agree.
func (m *Mirror) AddChart(path string, entry manifests.Chart) (manifests.Chart, error) {
	found, err := chart.OpenLocal(path)
	if err != nil {
		return entry, aboutLocal(path, err)
	}
	isOtherVersion := strings.TrimPrefix(entry.Version, "v") != strings.TrimPrefix(found.Version, "v")
	if entry.Name != "" && entry.Name != found.Name || entry.Version != "" && isOtherVersion {
		return entry, fault.Usage.Errorf("%s is the chart %s %s; correct the name and version beside its path, "+
			"or leave them out", path, found.Name, found.Version)
	}
	entry.Repo = manifests.LocalRepo
	entry.Name = found.Name
	entry.Version = found.Version
	need := manifests.Need{Kind: manifests.KindChart, Ref: entry.Ref()}
	other := m.local.find(need)
	if other != nil && !isSamePath(other.path, path) && !haveSameContent(other.path, path) {
		return entry, fault.Usage.Errorf("%s and %s are both the chart %s %s; use one path, or change a version",
			other.path, path, found.Name, found.Version)
	}
	pack := func(ctx context.Context, need manifests.Need) (manifests.Artifact, error) {
		return m.packer(need).Pack(ctx, found)
	}
	m.local.add(need, &localItem{path: path, store: pack})
	return entry, nil
}

func isSamePath(first, second string) bool {
	a, firstErr := os.Stat(first)
	b, secondErr := os.Stat(second)
	return firstErr == nil && secondErr == nil && os.SameFile(a, b)
}

func (m *Mirror) packer(need manifests.Need) *chart.Packer {
	h, _ := m.handlerOf(need) // Charts have a row.
	packer := &chart.Packer{Puller: h.fetcher.(*chart.Puller), Screen: m.newScreen()}
	if m.options.Offline {
		packer.Offline = ErrOffline
	}
	if m.options.Earlier == nil || m.options.Update {
		return packer
	}
	// The dependencies stay as they are also when the chart gets a new version.
	for earlier := range m.options.Earlier.All(manifests.KindChart) {
		if earlier.Reference().Name == need.Reference().Name {
			packer.Earlier += earlier.Metadata
		}
	}
	return packer
}

func (m *Mirror) newScreen() *localtree.Screen {
	return &localtree.Screen{
		Spec: m.spec, Cache: m.options.Cache, Log: m.client.Log, Gaps: m.options.Gaps, Vault: m.options.Vault,
	}
}
