package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/text"
)

const parallel = 6

// job is the work on one target.
type job struct {
	Options
	blobs   *store.Store
	bundles site.Bundles
	// before is what a directory or bucket held before anything was written.
	before map[item]state
	// exhausted counts the operations in a row that ran out of attempts.
	exhausted atomic.Int32

	mu       sync.Mutex
	outcome  Outcome
	problems []error
}

// each calls do for the items in parallel, and starts no more once ctx has ended.
func each[T any](ctx context.Context, items []T, do func(T)) {
	var group errgroup.Group
	group.SetLimit(parallel)
	for _, item := range items {
		group.Go(func() error {
			if ctx.Err() == nil {
				do(item)
			}
			return nil
		})
	}
	_ = group.Wait()
}

func (j *job) found() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.outcome.Present++
}

func (j *job) changed(change Change) {
	if change.Replaced && !j.DryRun {
		j.Log.Printf("replaced %s", text.Printable(change.Name))
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.outcome.Changes = append(j.outcome.Changes, change)
	if change.Action == actionUpload {
		j.outcome.Uploaded++
		j.outcome.Bytes += change.Size
	} else {
		j.outcome.Linked++
	}
}

// fail records why name, or with no name the target, is not as it should be.
func (j *job) fail(name string, err error) {
	err = explain(err)
	if name != "" && !errors.Is(err, errGivenUp) {
		err = fmt.Errorf("%s: %w", text.Printable(name), err)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.problems = append(j.problems, secret.RedactError(err))
}

// finish puts what happened in an order that does not depend on timing.
func (j *job) finish(kind, location string) (Outcome, error) {
	slices.SortFunc(j.problems, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	j.problems = slices.CompactFunc(j.problems, func(a, b error) bool { return a.Error() == b.Error() })
	outcome := j.outcome
	outcome.Kind = kind
	outcome.Location = location
	outcome.Failures = []string{}
	outcome.Changes = append([]Change{}, outcome.Changes...)
	slices.SortFunc(outcome.Changes, func(a, b Change) int { return cmp.Compare(a.Name, b.Name) })
	for _, problem := range j.problems {
		outcome.Failures = append(outcome.Failures, problem.Error())
	}
	return outcome, errors.Join(j.problems...)
}
