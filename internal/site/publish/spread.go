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

// shelf is a target's way of holding blobs.
type shelf interface {
	// label names an item for the user.
	label(it item) string
	// look may trust what the target says of an item, unless it is to be thorough.
	look(ctx context.Context, it item, thorough bool) (state, error)
	// upload keeps nothing if content fails, which damaged content does before its last byte.
	upload(ctx context.Context, it item, content io.Reader) error
	// link fills an item from another place that has its blob. If it cannot, the blob is uploaded.
	link(ctx context.Context, it item, from string) error
}

var (
	errNotKept  = fault.Mismatch.Errorf("it was written, but reads back as something else; remove the target's copy, and publish again")
	errHeldBack = errors.New("held back, as something that it names is not published")
)

// spread makes the shelf hold the items, sending each blob at most once. It returns those that failed.
func (j *job) spread(ctx context.Context, s shelf, items []item) (failed map[item]bool) {
	sharing := map[string][]item{}
	for _, it := range items {
		sharing[it.blob.Digest] = append(sharing[it.blob.Digest], it)
	}
	var mu sync.Mutex
	failed = map[item]bool{}
	each(ctx, slices.Sorted(maps.Keys(sharing)), func(digest string) {
		j.spreadBlob(ctx, s, sharing[digest], func(it item, err error) {
			j.fail(s.label(it), err)
			mu.Lock()
			defer mu.Unlock()
			failed[it] = true
		})
	})
	return failed
}

func (j *job) spreadBlob(ctx context.Context, s shelf, items []item, fail func(item, error)) {
	slices.SortFunc(items, func(a, b item) int { return strings.Compare(a.place, b.place) })
	holder, lacking := "", map[item]state{}
	for _, it := range items {
		switch found, err := j.lookAgain(ctx, s, it); {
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
		if holder == "" || !j.link(ctx, s, it, holder, found) {
			if err := j.upload(ctx, s, it); err != nil {
				fail(it, err)
				continue
			}
			change.Action, holder = actionUpload, it.place
		}
		j.changed(change)
	}
}

func (j *job) look(ctx context.Context, s shelf, it item, thorough bool) (found state, err error) {
	err = j.persist(ctx, func() error {
		found, err = s.look(ctx, it, thorough)
		return err
	})
	return found, err
}

func (j *job) link(ctx context.Context, s shelf, it item, from string, was state) bool {
	if j.DryRun {
		return true
	}
	if s.link(ctx, it, from) != nil {
		return false
	}
	found, err := j.look(ctx, s, it, j.Verify || was == different)
	return err == nil && found == same
}

func (j *job) upload(ctx context.Context, s shelf, it item) error {
	if j.DryRun {
		return sourceError(j.blobs.Read(it.blob, func(io.Reader) error { return nil }))
	}
	err := j.persist(ctx, func() error {
		file, err := j.blobs.Open(it.blob.Digest)
		if err != nil {
			return sourceError(err)
		}
		defer file.Close()
		transfer := j.Log.Start(text.Printable(s.label(it)), it.blob.Size)
		err = s.upload(ctx, it, io.TeeReader(&guarded{ctx, store.Verify(file, it.blob), it.blob.Size}, transfer))
		transfer.End(err)
		return err
	})
	if errors.Is(err, store.ErrDamaged) {
		return sourceError(store.ErrDamaged)
	} else if err != nil {
		return err
	}
	found, err := j.look(ctx, s, it, true)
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

// guarded withholds the last bytes of verified content until its digest holds, as an uploader
// that knows the size never reads on to the end. It also stops when ctx does.
type guarded struct {
	ctx      context.Context
	verified io.Reader
	left     int64
}

func (g *guarded) Read(p []byte) (int, error) {
	if err := g.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := g.verified.Read(p)
	if g.left -= int64(n); g.left <= 0 && err == nil {
		if _, err = io.Copy(io.Discard, g.verified); err == nil {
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
