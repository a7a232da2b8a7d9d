package check

import (
	"bytes"
	"errors"
	"io"
	"os"
	"runtime"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/clients"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/imagescan"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

// Excerpt is as much of a bundle's file as a check reads.
type Excerpt struct {
	Bundle
	local Stores
	// keepsInstaller is set where the bundle's binary is to be run.
	keepsInstaller bool
}

// Stores are the stores of this host. Either may be nil.
type Stores struct{ Site, Cache *store.Store }

// ReadExcerpt keeps a bundle's kubespray, charts and manifests in a temporary directory, until Close.
// With a key it verifies the whole bundle, and keeps its helm too.
// Without one it skips all else, by seeking if it can.
// What a delta leaves to its base comes from the local stores.
func ReadExcerpt(r io.Reader, key *bundle.PublicKey, local Stores) (*Excerpt, error) {
	dir, err := os.MkdirTemp("", "spraycan-check-")
	if err != nil {
		return nil, err
	}
	e := &Excerpt{Bundle: Bundle{blobs: store.New(dir), cache: local.Cache}, local: local}
	if key == nil {
		e.verified = local.Site
		err = e.readUnverified(r)
	} else {
		e.verified = e.blobs
		err = e.readVerified(r, *key)
	}
	if err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return e, nil
}

// ReadInto verifies a bundle, and keeps its excerpt and its binary in a store, which has those of a delta's base.
func ReadInto(blobs *store.Store, r io.Reader, key bundle.PublicKey) (*bundle.Manifest, error) {
	e := &Excerpt{Bundle: Bundle{blobs: blobs, verified: blobs}, local: Stores{Site: blobs}, keepsInstaller: true}
	err := e.readVerified(r, key)
	return e.manifest, err
}

// Close removes what was kept.
func (e *Excerpt) Close() error { return os.RemoveAll(e.blobs.Dir()) }

// needs reports whether a check may read an artifact.
func (e *Excerpt) needs(artifact manifests.Artifact) bool {
	switch {
	case isHelm(artifact):
		return e.verified == e.blobs
	case artifact.MayBeManifest():
		return artifact.Size <= imagescan.MaxSize
	}
	return artifact.Kind.Info().ReadByPlan
}

func isHelm(artifact manifests.Artifact) bool {
	return clients.Version("helm", runtime.GOARCH, artifact.Ref) != ""
}

// isOptional reports whether a check can go on without an artifact. It names a gap if it then needs it.
func isOptional(artifact manifests.Artifact) bool {
	return isHelm(artifact) || artifact.Kind == manifests.KindChart && artifact.Origin != manifests.OriginRole
}

func (e *Excerpt) readVerified(r io.Reader, key bundle.PublicKey) error {
	opened, err := bundle.Open(r, []bundle.PublicKey{key})
	if err != nil {
		return err
	}
	e.manifest = opened.Manifest
	opened.Bases.Stores = []*store.Store{e.blobs}
	selection, err := e.selectContent()
	if err != nil {
		return err
	}
	return opened.Walk(func(entry bundle.Entry, content io.Reader) error {
		if !selection.Has(entry.Content()) || e.blobs.Has(entry.Content()) {
			return nil
		}
		return e.put(content)
	})
}

func (e *Excerpt) readUnverified(r io.Reader) error {
	var head bytes.Buffer
	manifest, err := bundle.Peek(io.TeeReader(r, &head))
	if err != nil {
		return err
	}
	e.manifest = manifest
	selection, err := e.selectContent()
	if err != nil {
		return err
	}
	_, err = bundle.Extract(unread(r, &head), e.blobs.Dir(), selection.Has)
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return fault.Mismatch.Errorf(
			"the bundle is cut short; copy it again from where it was built, with all its parts")
	}
	return err
}

// unread gives head back to r, and keeps a file able to seek.
func unread(r io.Reader, head *bytes.Buffer) io.Reader {
	if file, ok := r.(io.Seeker); ok {
		if _, err := file.Seek(-int64(head.Len()), io.SeekCurrent); err == nil {
			return r
		}
	}
	return io.MultiReader(head, r)
}

// selectContent returns what the excerpt must decode of the bundle.
// What a delta leaves to its base is copied from the local stores.
func (e *Excerpt) selectContent() (*bundle.Selection, error) {
	carried := e.manifest.Carried()
	selection := e.manifest.Select(func(blob manifests.Blob) bool {
		entry, isCarried := carried[blob]
		isWhole := isCarried && !entry.IsPatch()
		return e.blobs.Has(blob) || e.manifest.Base != nil && !isWhole && e.copyLocal(blob)
	})
	for _, artifact := range e.manifest.Lock.Artifacts {
		if !e.needs(artifact) {
			continue
		}
		found := selection.Add(artifact.Blob)
		if !found && e.manifest.Base != nil && !isOptional(artifact) {
			return nil, fault.Missing.Errorf("%s leaves %s to its base, which neither the site nor the cache has; "+
				"install the base, or name the build's cache with --cache", e.manifest.Describe(), artifact.Ref)
		}
	}
	if installer, carried := e.manifest.Installer(); carried && e.keepsInstaller {
		selection.Add(installer)
	}
	return selection, nil
}

// copyLocal copies a blob from the first local store that has it, and reports whether one did.
func (e *Excerpt) copyLocal(blob manifests.Blob) bool {
	for _, source := range []*store.Store{e.local.Site, e.local.Cache} {
		if source != nil && source.Read(blob, e.put) == nil {
			return true
		}
	}
	return false
}

func (e *Excerpt) put(content io.Reader) error {
	_, err := e.blobs.Put(content)
	return err
}
