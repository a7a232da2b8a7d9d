package kit

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

// ReadExcerptOver is [ReadExcerpt] for a bundle that may be a delta, whose base is in the held stores.
func ReadExcerptOver(r io.Reader, key *bundle.PublicKey, held []*store.Store) (*Excerpt, error) {
	var head bytes.Buffer
	m, err := bundle.Peek(io.TeeReader(r, &head))
	if r = unread(r, &head); err != nil || m.Base == nil {
		return ReadExcerpt(r, key)
	}
	dir, err := os.MkdirTemp("", "spraycan-check-")
	if err != nil {
		return nil, err
	}
	e := &Excerpt{m, store.New(dir)}
	if err := e.readDelta(r, key, held); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return e, nil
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

func (e *Excerpt) readDelta(r io.Reader, key *bundle.PublicKey, held []*store.Store) error {
	wanted := e.wanted()
	lacks := func(blob manifests.Blob) bool { return slices.Contains(wanted, blob) && !e.Blobs.Has(blob) }
	if key == nil {
		if err := e.borrow(held); err != nil {
			return err
		}
		_, err := bundle.Extract(r, e.Blobs.Dir(), lacks)
		return err
	}
	b, err := bundle.Open(r, []bundle.PublicKey{*key})
	if err == nil {
		err = e.borrow(held)
	}
	if err != nil {
		return err
	}
	b.Store = e.Blobs.Dir()
	return b.Walk(func(entry bundle.Entry, content io.Reader) (err error) {
		if lacks(entry.Content()) {
			_, err = e.Blobs.Put(content)
		}
		return err
	})
}

// borrow copies what the excerpt needs and the delta leaves to its base.
func (e *Excerpt) borrow(held []*store.Store) error {
	carried := e.Carried()
	copied := func(blob manifests.Blob) bool {
		return slices.ContainsFunc(held, func(s *store.Store) bool {
			return s.Read(blob, func(r io.Reader) error {
				_, err := e.Blobs.Put(r)
				return err
			}) == nil
		})
	}
	for _, blob := range e.wanted() {
		entry, isCarried := carried[blob]
		if isCarried && !entry.IsPatch() || copied(blob) || isCarried && copied(entry.Base) {
			continue
		}
		owner := e.Lock.Artifacts[slices.IndexFunc(e.Lock.Artifacts, func(a manifests.Artifact) bool { return a.Blob == blob })]
		return fault.Missing.Errorf("%s leaves %s to its base, which neither the site nor the cache has; install the base, or name the build's cache with --cache",
			e.Describe(), owner.Ref)
	}
	return nil
}
