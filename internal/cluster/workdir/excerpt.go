package workdir

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path"
	"runtime"
	"slices"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/clients"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/imagescan"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

// Excerpt is as much of a bundle's file as [Check] reads.
type Excerpt struct{ Subject }

// Held are the stores of this host. Either may be nil.
type Held struct{ Site, Cache *store.Store }

// ReadExcerpt keeps a bundle's kubespray, charts and manifests in a temporary directory, until Close.
// With a key it verifies the whole bundle, and keeps its helm too.
// Without one it skips all else, by seeking if it can.
// What a delta leaves to its base comes from the held stores.
func ReadExcerpt(r io.Reader, key *bundle.PublicKey, held Held) (*Excerpt, error) {
	dir, err := os.MkdirTemp("", "spraycan-check-")
	if err != nil {
		return nil, err
	}
	e := &Excerpt{Subject{Blobs: store.New(dir), cache: held.Cache}}
	stores := slices.DeleteFunc([]*store.Store{held.Site, held.Cache}, func(s *store.Store) bool { return s == nil })
	if key == nil {
		e.verified = held.Site
		err = e.readUnverified(r, stores)
	} else {
		e.verified = e.Blobs
		err = e.readVerified(r, *key, stores)
	}
	if err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return e, nil
}

// Close removes what was kept.
func (e *Excerpt) Close() error { return os.RemoveAll(e.Blobs.Dir()) }

func (e *Excerpt) wanted() (artifacts []manifests.Artifact) {
	for _, artifact := range e.Lock.Artifacts {
		mayBeManifest := artifact.Origin == manifests.OriginRole || slices.Contains([]string{".yaml", ".yml"}, path.Ext(artifact.Ref))
		wanted := artifact.Kind == manifests.KindSource || artifact.Kind == manifests.KindChart
		if isHelm(artifact) {
			wanted = e.verified == e.Blobs
		} else if artifact.Kind == manifests.KindFile {
			wanted = mayBeManifest && artifact.Size <= imagescan.MaxSize
		}
		if wanted {
			artifacts = append(artifacts, artifact)
		}
	}
	return artifacts
}

func isHelm(artifact manifests.Artifact) bool {
	return clients.Version("helm", runtime.GOARCH, artifact.Ref) != ""
}

// lacking returns whether a blob is wanted and still to be read.
func (e *Excerpt) lacking() func(manifests.Blob) bool {
	wanted := e.wanted()
	return func(blob manifests.Blob) bool {
		return slices.ContainsFunc(wanted, func(a manifests.Artifact) bool { return a.Blob == blob }) && !e.Blobs.Has(blob)
	}
}

func (e *Excerpt) readVerified(r io.Reader, key bundle.PublicKey, held []*store.Store) error {
	b, err := bundle.Open(r, []bundle.PublicKey{key})
	if err != nil {
		return err
	}
	e.Manifest, b.Store = b.Manifest, e.Blobs.Dir()
	if err := e.borrow(held); err != nil {
		return err
	}
	lacks := e.lacking()
	return b.Walk(func(entry bundle.Entry, content io.Reader) (err error) {
		if lacks(entry.Content()) {
			_, err = e.Blobs.Put(content)
		}
		return err
	})
}

func (e *Excerpt) readUnverified(r io.Reader, held []*store.Store) (err error) {
	var head bytes.Buffer
	if e.Manifest, err = bundle.Peek(io.TeeReader(r, &head)); err != nil {
		return err
	}
	if err := e.borrow(held); err != nil {
		return err
	}
	_, err = bundle.Extract(unread(r, &head), e.Blobs.Dir(), e.lacking())
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return fault.Mismatch.Errorf("the bundle is cut short; copy it again from where it was built, with all its parts")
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

// borrow copies what the excerpt needs and the delta leaves to its base.
func (e *Excerpt) borrow(held []*store.Store) error {
	if e.Base == nil {
		return nil
	}
	carried := e.Carried()
	copied := func(blob manifests.Blob) bool {
		return slices.ContainsFunc(held, func(s *store.Store) bool {
			return s.Read(blob, func(r io.Reader) error {
				_, err := e.Blobs.Put(r)
				return err
			}) == nil
		})
	}
	for _, artifact := range e.wanted() {
		entry, isCarried := carried[artifact.Blob]
		if isCarried && !entry.IsPatch() || copied(artifact.Blob) || isCarried && copied(entry.Base) {
			continue
		}
		if isHelm(artifact) || artifact.Kind == manifests.KindChart && artifact.Origin != manifests.OriginRole {
			continue // The check may do without, and else names a gap.
		}
		return fault.Missing.Errorf("%s leaves %s to its base, which neither the site nor the cache has; install the base, or name the build's cache with --cache",
			e.Describe(), artifact.Ref)
	}
	return nil
}
