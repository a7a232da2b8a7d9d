package ui

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/spraycan/spraycan/internal/text"
)

const (
	// estimateAfter is how long a batch has to run before its speed says anything.
	estimateAfter = time.Second
	// reportEvery is how often a batch that has no bar says in a line how far it is.
	reportEvery = time.Minute
)

// Batch shows many tasks as one bar, with their count, their bytes and the time left.
// It is safe for concurrent use.
type Batch struct {
	log   *Log
	title string
	// bar and users are guarded by log.mu.
	bar   *mpb.Bar
	users int

	mu       sync.Mutex
	progress progress
	started  time.Time
	reported time.Time
}

// StartBatch opens a batch under a title such as "fetching". If one is open already, it returns
// that one, so that there is only ever one bar. Each call needs its [Batch.End].
func (l *Log) StartBatch(title string) *Batch {
	if l == nil {
		return &Batch{}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.batches) == 0 {
		return l.addBatch(title)
	}
	l.batches[0].users++
	return l.batches[0]
}

// QueueBatch opens a batch of its own, which is shown once those before it have ended.
func (l *Log) QueueBatch(title string) *Batch {
	if l == nil {
		return &Batch{}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.addBatch(title)
}

// addBatch opens a batch for one user. The caller holds l.mu.
func (l *Log) addBatch(title string) *Batch {
	now := time.Now()
	batch := &Batch{log: l, title: title, started: now, reported: now, users: 1}
	l.batches = append(l.batches, batch)
	l.drawFirstBatch()
	return batch
}

// drawFirstBatch gives the first open batch a bar, if it needs one. The caller holds l.mu.
func (l *Log) drawFirstBatch() {
	if l.terminal && len(l.batches) > 0 && l.batches[0].bar == nil {
		l.batches[0].draw()
	}
}

// End closes the batch and removes its bar.
func (b *Batch) End() {
	if b.log == nil {
		return
	}
	b.log.mu.Lock()
	defer b.log.mu.Unlock()
	b.users--
	if b.users > 0 {
		return
	}
	b.log.batches = slices.DeleteFunc(b.log.batches, func(open *Batch) bool { return open == b })
	if b.bar != nil {
		b.log.removeBar(b.bar)
	}
	b.log.drawFirstBatch()
}

func (b *Batch) draw() {
	const steps = 1000
	style := mpb.BarStyle().Build()
	filler := mpb.BarFillerFunc(func(w io.Writer, state decor.Statistics) error {
		state.Total = steps
		state.Current = int64(b.snapshot().fraction() * steps)
		return style.Fill(w, state)
	})
	status := decor.Any(func(decor.Statistics) string { return b.status() })
	// Add fails only on a container that is closed.
	b.bar, _ = b.log.container().Add(0, filler,
		mpb.PrependDecorators(decor.Name(b.title)), mpb.AppendDecorators(status))
}

// report writes a line now and then where there is no bar, as large tasks may all end late.
func (b *Batch) report() {
	if b.log == nil || b.log.terminal {
		return
	}
	b.mu.Lock()
	isDue := time.Since(b.reported) >= reportEvery
	if isDue {
		b.reported = time.Now()
	}
	b.mu.Unlock()
	if isDue {
		b.log.Printf("%s %s", b.title, b.status())
	}
}

func (b *Batch) status() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.progress.describe(time.Since(b.started))
}

func (b *Batch) snapshot() progress {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.progress
}

// addBytes counts bytes that belong to no task, such as those of a package index.
func (b *Batch) addBytes(count int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.progress.transferred += count
}

// Task is one artifact of a batch. It gets one line, however many blobs it has.
type Task struct {
	batch *Batch
	label string
	size  int64

	// These are guarded by batch.mu.
	partsLeft   int
	transferred int64
	silent      bool
}

// UnknownSize is the size of a task that shows it only when it is done.
const UnknownSize = -1

// Add announces a task of size bytes.
// It is finished once [Task.Done] was called for each of its parts.
func (b *Batch) Add(label string, size int64, parts int) *Task {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.progress == (progress{}) { // A queued batch may have waited long for its work.
		b.started = time.Now()
		b.reported = b.started
	}
	b.progress.tasks++
	if size != UnknownSize {
		b.progress.size += size
	} else {
		b.progress.sizeUnknown = true
	}
	return &Task{batch: b, label: label, size: max(size, 0), partsLeft: parts}
}

type taskKey struct{}

// Context returns a context whose downloads count for the task. See [Log.StartDownload].
func (t *Task) Context(ctx context.Context) context.Context {
	return context.WithValue(ctx, taskKey{}, t)
}

// Write counts bytes of the task.
func (t *Task) Write(p []byte) (int, error) {
	defer t.batch.report()
	count := int64(len(p))
	t.batch.mu.Lock()
	defer t.batch.mu.Unlock()
	// A download that starts over transfers more than its size.
	t.batch.progress.sizeDone += min(count, t.bytesLeft())
	t.batch.progress.transferred += count
	t.transferred += count
	return len(p), nil
}

func (t *Task) bytesLeft() int64 { return max(t.size-t.transferred, 0) }

// Silence leaves out the task's line.
func (t *Task) Silence() {
	t.batch.mu.Lock()
	defer t.batch.mu.Unlock()
	t.silent = true
}

// Done finishes one part. After the last, it writes the task's line, unless a part failed
// or nothing had to be transferred.
func (t *Task) Done(err error) {
	if err != nil {
		t.Silence()
	}
	if size := t.finishPart(); size > 0 {
		t.batch.log.printTransferred(t.label, size)
	}
}

// finishPart returns the size for the task's line, or 0 if no line is due.
func (t *Task) finishPart() int64 {
	t.batch.mu.Lock()
	defer t.batch.mu.Unlock()
	t.partsLeft--
	if t.partsLeft > 0 {
		return 0
	}
	t.batch.progress.tasksDone++
	t.batch.progress.sizeDone += t.bytesLeft()
	if t.silent {
		return 0
	}
	return t.transferred
}

// progress is the state of a batch at one moment.
type progress struct {
	tasksDone, tasks int
	// size is that of all tasks, unless sizeUnknown is set.
	sizeDone, size int64
	sizeUnknown    bool
	transferred    int64
}

// fraction goes by bytes where the size of every task is known, and else by the count of tasks.
func (p progress) fraction() float64 {
	switch {
	case p.tasks == 0:
		return 0
	case p.sizeUnknown || p.size == 0:
		return float64(p.tasksDone) / float64(p.tasks)
	}
	return float64(p.sizeDone) / float64(p.size)
}

// describe gives a line such as "12/40  1.2 GiB of 3.0 GiB  2m10s left".
func (p progress) describe(elapsed time.Duration) string {
	amount := text.Size(p.transferred)
	if p.tasks == 0 {
		return amount
	}
	if !p.sizeUnknown {
		amount = text.Size(p.sizeDone) + " of " + text.Size(p.size)
	}
	line := fmt.Sprintf("%d/%d  %s", p.tasksDone, p.tasks, amount)
	done := p.fraction()
	if done == 0 || done == 1 || elapsed < estimateAfter {
		return line
	}
	left := time.Duration(float64(elapsed) * (1 - done) / done)
	return fmt.Sprintf("%s  %s left", line, max(left.Round(time.Second), time.Second))
}
