package mirror

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
)

// Fetching is a [Mirror.Fetch] that is under way.
type Fetching struct {
	// arrivals has a channel for each blob that the cache lacked. It is closed once the cache has the blob.
	arrivals map[manifests.Blob]chan struct{}
	// failed ends at the first failure, while the other downloads go on.
	failed context.Context
	fail   context.CancelCauseFunc
	// err is set before ended is closed.
	ended chan struct{}
	err   error
}

// StartFetch is Fetch in the background. The caller must call [Fetching.Wait].
//
// Images come last, with their blobs in the order of a bundle, so that one can be packed as they arrive.
func (m *Mirror) StartFetch(ctx context.Context, artifacts []manifests.Artifact) *Fetching {
	f := &Fetching{arrivals: map[manifests.Blob]chan struct{}{}, ended: make(chan struct{})}
	f.failed, f.fail = context.WithCancelCause(ctx)
	if err := m.useCertificates(); err != nil {
		f.end(err)
		return f
	}
	downloads, err := m.findMissing(artifacts)
	if err != nil {
		f.end(err)
		return f
	}
	if len(downloads) == 0 {
		f.end(m.checkPinned(ctx, artifacts))
		return f
	}
	batch := m.client.Log.StartBatch("fetching")
	steps := f.plan(downloads, batch)
	go func() {
		err := f.run(ctx, m, steps)
		batch.End()
		if ctx.Err() == nil {
			err = errors.Join(err, m.checkPinned(ctx, artifacts))
		}
		f.end(err)
	}()
	return f
}

// Await returns once the cache has a blob of the artifacts, or any download has failed.
// Only Wait reports all failures.
func (f *Fetching) Await(blob manifests.Blob) error {
	if arrived, wasMissing := f.arrivals[blob]; wasMissing {
		select {
		case <-arrived:
		case <-f.failed.Done():
		}
	}
	return context.Cause(f.failed)
}

// Wait returns what Fetch would, once all downloads have ended.
func (f *Fetching) Wait() error {
	<-f.ended
	return f.err
}

func (f *Fetching) end(err error) {
	if err != nil {
		f.fail(err)
	}
	f.err = err
	close(f.ended)
}

// step is one part of a download, or all that belong together.
type step struct {
	*download
	parts   []manifests.Part
	task    *ui.Task
	arrived chan struct{}
	err     error
}

// rank sorts the blobs of images by digest, after all other steps.
func (s *step) rank() string {
	if !s.artifact.Kind.Info().Layered || s.artifact.Local {
		return ""
	}
	return s.parts[0].Digest
}

// plan cuts downloads into steps, and announces them.
func (f *Fetching) plan(downloads []download, batch *ui.Batch) (steps []*step) {
	for i, d := range downloads {
		partsPerStep := 1
		if d.artifact.Kind.Info().Indivisible || d.artifact.Local {
			partsPerStep = len(d.missing)
		}
		chunks := slices.Collect(slices.Chunk(d.missing, partsPerStep))
		task := batch.Add(d.artifact.Ref, d.size(), len(chunks))
		for _, parts := range chunks {
			arrived := make(chan struct{})
			for _, part := range parts {
				f.arrivals[part.Blob] = arrived
			}
			steps = append(steps, &step{download: &downloads[i], parts: parts, task: task, arrived: arrived})
		}
	}
	return steps
}

// run takes several steps at a time, and returns their failures in the order of the artifacts.
func (f *Fetching) run(ctx context.Context, m *Mirror, steps []*step) error {
	ranked := slices.SortedStableFunc(slices.Values(steps), func(a, b *step) int {
		return strings.Compare(a.rank(), b.rank())
	})
	interruption := fetch.Each(ctx, ranked, func(_ int, s *step) error {
		s.err = m.fetchParts(s.task.Context(ctx), s.download, s.parts)
		s.task.Done(s.err)
		if s.err == nil {
			close(s.arrived)
		} else {
			f.fail(s.err)
		}
		return nil
	})
	if interruption != nil {
		return interruption
	}
	var failures []error
	for _, s := range steps {
		failures = append(failures, s.err)
	}
	return fetch.Join(failures)
}
