package publish

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
)

// state is how a target's copy compares with what it should be.
type state int

const (
	absent state = iota
	different
	same
)

// item is a blob in a place: a path, an object's key or a repository.
type item struct {
	place string
	blob  manifests.Blob
}

// blobTarget is how a target holds blobs.
type blobTarget interface {
	// label names an item for the user.
	label(it item) string
	// check may trust what the target says of an item, unless it is to be thorough.
	check(ctx context.Context, it item, thorough bool) (state, error)
	// upload keeps nothing if content fails, which damaged content does before its last byte.
	upload(ctx context.Context, it item, content io.Reader) error
	// link fills an item from another place that has its blob. If it cannot, the blob is uploaded.
	link(ctx context.Context, it item, from string) error
}

var (
	errNotKept = fault.Mismatch.Errorf("it was written, but reads back as something else; " +
		"remove the target's copy, and publish again")
	errHeldBack = errors.New("held back, as something that it names is not published")
)

// uploadAll makes the target hold the items, sending each blob at most once. It returns those that failed.
func (j *job) uploadAll(ctx context.Context, s blobTarget, items []item) (failed map[item]bool) {
	sharing := map[string][]item{}
	for _, it := range items {
		sharing[it.blob.Digest] = append(sharing[it.blob.Digest], it)
	}
	var mu sync.Mutex
	failed = map[item]bool{}
	each(ctx, slices.Sorted(maps.Keys(sharing)), func(digest string) {
		j.uploadShared(ctx, s, sharing[digest], func(it item, err error) {
			j.fail(s.label(it), err)
			mu.Lock()
			defer mu.Unlock()
			failed[it] = true
		})
	})
	return failed
}

// uploadShared fills items that have one blob. It uploads that once, and links the others to it if it can.
func (j *job) uploadShared(ctx context.Context, s blobTarget, items []item, fail func(item, error)) {
	slices.SortFunc(items, func(a, b item) int { return strings.Compare(a.place, b.place) })
	holder := "" // a place that has the blob
	lacking := map[item]state{}
	for _, it := range items {
		found, err := j.recheck(ctx, s, it)
		switch {
		case err != nil:
			fail(it, err)
		case found == same:
			holder = it.place
			j.found()
		default:
			lacking[it] = found
		}
	}
	for _, it := range items {
		found, lacks := lacking[it]
		if !lacks {
			continue
		}
		change := Change{Action: actionLink, Name: s.label(it), Size: it.blob.Size, Replaced: found == different}
		linked := false
		if holder != "" {
			linked = j.link(ctx, s, it, holder, found)
		}
		if !linked {
			if err := j.upload(ctx, s, it); err != nil {
				fail(it, err)
				continue
			}
			change.Action = actionUpload
			holder = it.place
		}
		j.changed(change)
	}
}

func (j *job) check(ctx context.Context, s blobTarget, it item, thorough bool) (found state, err error) {
	err = j.retry(ctx, func() error {
		found, err = s.check(ctx, it, thorough)
		return err
	})
	return found, err
}

func (j *job) link(ctx context.Context, s blobTarget, it item, from string, was state) bool {
	if j.DryRun {
		return true
	}
	if err := s.link(ctx, it, from); err != nil {
		return false
	}
	found, err := j.check(ctx, s, it, j.Verify || was == different)
	return err == nil && found == same
}

func (j *job) upload(ctx context.Context, s blobTarget, it item) error {
	if j.DryRun {
		return sourceError(j.blobs.Read(it.blob, func(io.Reader) error { return nil }))
	}
	err := j.retry(ctx, func() error {
		file, err := j.blobs.Open(it.blob.Digest)
		if err != nil {
			return sourceError(err)
		}
		defer file.Close()
		transfer := j.Log.Start(text.Printable(s.label(it)), it.blob.Size)
		content := &verifiedReader{ctx: ctx, verified: store.Verify(file, it.blob), left: it.blob.Size}
		err = s.upload(ctx, it, io.TeeReader(content, transfer))
		transfer.End(err)
		return err
	})
	if errors.Is(err, store.ErrDamaged) {
		return sourceError(store.ErrDamaged)
	}
	if err != nil {
		return err
	}
	found, err := j.check(ctx, s, it, true)
	if err == nil && found != same {
		return errNotKept
	}
	return err
}

// sourceError explains a failure to read the site's store.
func sourceError(err error) error {
	const cure = "install its bundle again to repair it"
	switch {
	case errors.Is(err, store.ErrDamaged):
		return fault.Mismatch.Errorf("the site's copy is damaged; %s", cure)
	case errors.Is(err, fs.ErrNotExist):
		return fault.Missing.Errorf("the site's copy is gone; %s", cure)
	case err != nil:
		return fmt.Errorf("the site's copy: %w", err)
	}
	return nil
}

// verifiedReader withholds the last bytes of verified content until its digest holds, as an uploader
// that knows the size never reads on to the end. It also stops when ctx does.
type verifiedReader struct {
	ctx      context.Context
	verified io.Reader
	left     int64
}

func (g *verifiedReader) Read(p []byte) (int, error) {
	if err := g.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := g.verified.Read(p)
	g.left -= int64(n)
	if g.left <= 0 && err == nil {
		_, err = io.Copy(io.Discard, g.verified)
		if err == nil {
			err = io.EOF
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	return n, err
}

// compare reads a target's copy of blob.
func compare(content io.Reader, blob manifests.Blob) (state, error) {
	_, err := io.Copy(io.Discard, store.Verify(content, blob))
	if errors.Is(err, store.ErrDamaged) {
		return different, nil
	}
	return same, err
}
