package ui

import (
	"context"
	"sync/atomic"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

const (
	barWidth   = 24
	labelWidth = 48
)

// Transfer counts the bytes that are written to it, from any goroutine.
type Transfer struct {
	log   *Log
	label string
	done  atomic.Int64

	// At most one of these shows the progress.
	bar   *mpb.Bar
	batch *Batch
	task  *Task
}

// Start begins a transfer of size bytes, or of unknown size if that is not positive.
// It has a bar of its own, unless a [Batch] is open.
func (l *Log) Start(label string, size int64) *Transfer {
	t := &Transfer{log: l, label: label}
	if l == nil || !l.terminal {
		return t
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.batches) > 0 {
		t.batch = l.batches[0]
		return t
	}
	name := decor.Name(shorten(label), decor.WC{W: labelWidth + 1, C: decor.DindentRight})
	t.bar = l.container().AddBar(size,
		mpb.BarRemoveOnComplete(),
		mpb.PrependDecorators(name),
		mpb.AppendDecorators(decor.CurrentKibiByte("% .1f")))
	return t
}

// StartDownload is Start, but if ctx comes from [Task.Context], the bytes count for that task
// and the transfer has no line of its own.
func (l *Log) StartDownload(ctx context.Context, label string, size int64) *Transfer {
	if task, ok := ctx.Value(taskKey{}).(*Task); ok {
		return &Transfer{task: task}
	}
	return l.Start(label, size)
}

// shorten keeps the end of a long label, where URLs and paths differ.
func shorten(label string) string {
	runes := []rune(label)
	if len(runes) <= labelWidth {
		return label
	}
	return "…" + string(runes[len(runes)-labelWidth+1:])
}

func (t *Transfer) Write(p []byte) (int, error) {
	t.done.Add(int64(len(p)))
	switch {
	case t.bar != nil:
		t.bar.IncrBy(len(p))
	case t.batch != nil:
		t.batch.addBytes(int64(len(p)))
	case t.task != nil:
		return t.task.Write(p)
	}
	return len(p), nil
}

// End finishes the transfer, and writes a line for it unless it failed with err.
func (t *Transfer) End(err error) {
	if t.bar != nil {
		t.log.mu.Lock()
		t.log.removeBar(t.bar)
		t.log.mu.Unlock()
	}
	if err == nil && t.task == nil {
		t.log.printTransferred(t.label, t.done.Load())
	}
}
