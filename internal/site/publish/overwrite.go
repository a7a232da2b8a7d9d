package publish

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"sync"
)

var (
	errOccupied = errors.New("the target has other content there, which may be yours or in use; " +
		"move that away, publish to another place, or pass --overwrite")
	errUntouched = errors.New("nothing was changed there")
)

// survey looks at every place before anything is written. It reports each that holds something
// which publish may not replace, and then returns false.
func (j *job) survey(ctx context.Context, t tree, items []item) bool {
	ours := map[string]bool{}
	for _, it := range items {
		ours[it.blob.Digest] = true
	}
	j.surveyed = map[item]state{}
	occupied := false
	var mu sync.Mutex
	each(ctx, items, func(it item) {
		found, err := j.look(ctx, t, it, j.Verify)
		if err != nil {
			return // The pass that writes looks again, and reports it.
		}
		if found == different && !j.Overwrite {
			err = j.persist(ctx, func() error { return t.checkReplaceable(ctx, it, ours) })
		}
		if err != nil {
			j.fail(t.label(it), err)
		}
		mu.Lock()
		defer mu.Unlock()
		j.surveyed[it] = found
		occupied = occupied || err != nil
	})
	if occupied {
		j.fail("", errUntouched)
	}
	return !occupied
}

// lookAgain spares the second look at what the survey found right, and refuses what has appeared since.
func (j *job) lookAgain(ctx context.Context, s shelf, it item) (state, error) {
	before := j.surveyed[it]
	if before == same {
		return same, nil
	}
	found, err := j.look(ctx, s, it, j.Verify)
	if j.surveyed != nil && found == different && before != different && !j.Overwrite {
		return found, errOccupied
	}
	return found, err
}

// isShortPath reports whether a place follows the bundle that was installed last.
func isShortPath(place string) bool { return strings.HasPrefix(place, "files/") }

// isGenerated reports whether a place holds an index or a key, which the next build of a lock may change.
func isGenerated(place string) bool {
	isKey := repositoryOf(place) != "" && slices.Contains([]string{"key.asc", "keys.asc"}, path.Base(place))
	return isKey || stageOf(place) > contentStage
}
