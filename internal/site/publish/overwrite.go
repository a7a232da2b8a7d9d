package publish

import (
	"context"
	"errors"
	"path"
	"strings"
	"sync"

	"github.com/spraycan/spraycan/internal/layout"
)

var (
	errOccupied = errors.New("the target has other content there, which may be yours or in use; " +
		"move that away, publish to another place, or pass --overwrite")
	errUntouched = errors.New("nothing was changed there")
)

// checkAll looks at every place before anything is written. It reports each that holds something
// which publish may not replace, and then returns false.
func (j *job) checkAll(ctx context.Context, t tree, items []item) bool {
	ours := map[string]bool{}
	for _, it := range items {
		ours[it.blob.Digest] = true
	}
	j.before = map[item]state{}
	occupied := false
	var mu sync.Mutex
	each(ctx, items, func(it item) {
		found, err := j.check(ctx, t, it, j.Verify)
		if err != nil {
			return // The pass that writes looks again, and reports it.
		}
		if found == different && !j.Overwrite {
			err = j.retry(ctx, func() error { return t.checkReplaceable(ctx, it, ours) })
		}
		if err != nil {
			j.fail(t.label(it), err)
		}
		mu.Lock()
		defer mu.Unlock()
		j.before[it] = found
		occupied = occupied || err != nil
	})
	if occupied {
		j.fail("", errUntouched)
	}
	return !occupied
}

// recheck checks an item again, unless checkAll found it right. It refuses content that has appeared since.
func (j *job) recheck(ctx context.Context, s blobTarget, it item) (state, error) {
	before := j.before[it]
	if before == same {
		return same, nil
	}
	found, err := j.check(ctx, s, it, j.Verify)
	if j.before != nil && found == different && before != different && !j.Overwrite {
		return found, errOccupied
	}
	return found, err
}

// isShortPath reports whether a place follows the bundle that was installed last.
func isShortPath(place string) bool { return strings.HasPrefix(place, layout.FilesDir+"/") }

// isGenerated reports whether a place holds an index or a key, which the next build of a lock may change.
func isGenerated(place string) bool {
	name := path.Base(place)
	isKey := repositoryOf(place) != "" && (name == layout.KeyFile || name == layout.VendorKeysFile)
	return isKey || stageOf(place) > contentStage
}
