package ui

import (
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/text"
)

const labelWidth = 48

// Log is safe for concurrent use. A nil *Log is silent.
type Log struct {
	out      io.Writer
	terminal bool

	mu     sync.Mutex
	bars   *mpb.Progress // set while any bar is drawn
	active int
}

// NewLog returns a Log that writes to out, which may itself be a Log, or nil for silence.
func NewLog(out io.Writer) *Log {
	if log, ok := out.(*Log); ok || out == nil {
		return log
	}
	file, ok := out.(*os.File)
	return &Log{out: out, terminal: ok && term.IsTerminal(int(file.Fd()))}
}

// Write writes whole lines, above any bars.
func (l *Log) Write(p []byte) (int, error) {
	if l == nil {
		return len(p), nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.bars != nil {
		return l.bars.Write(p)
	}
	return l.out.Write(p)
}

// Printf writes one line, without the credentials of any URL in it.
func (l *Log) Printf(format string, args ...any) {
	fmt.Fprintln(l, secret.Redact(fmt.Sprintf(format, args...)))
}

// Warnf writes one line marked as a warning.
func (l *Log) Warnf(format string, args ...any) { l.Printf("warning: "+format, args...) }

// Transfer counts the bytes that are written to it, from any goroutine.
type Transfer struct {
	log   *Log
	label string
	bar   *mpb.Bar
	done  atomic.Int64
}

// Start begins a transfer of size bytes, or of unknown size if that is not positive.
func (l *Log) Start(label string, size int64) *Transfer {
	t := &Transfer{log: l, label: label}
	if l == nil || !l.terminal {
		return t
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.active++; l.bars == nil {
		l.bars = mpb.New(mpb.WithOutput(l.out), mpb.WithWidth(24))
	}
	if runes := []rune(label); len(runes) > labelWidth {
		label = "…" + string(runes[len(runes)-labelWidth+1:])
	}
	t.bar = l.bars.AddBar(size, mpb.BarRemoveOnComplete(),
		mpb.PrependDecorators(decor.Name(label, decor.WC{W: labelWidth + 1, C: decor.DindentRight})),
		mpb.AppendDecorators(decor.CurrentKibiByte("% .1f")))
	return t
}

func (t *Transfer) Write(p []byte) (int, error) {
	t.done.Add(int64(len(p)))
	if t.bar != nil {
		t.bar.IncrBy(len(p))
	}
	return len(p), nil
}

// End finishes the transfer, and writes a line for it unless it failed with err.
func (t *Transfer) End(err error) {
	if t.bar != nil {
		t.bar.Abort(true)
		t.log.removeBar()
	}
	if err == nil {
		t.log.Printf("%9s  %s", text.Size(t.done.Load()), t.label)
	}
}

func (l *Log) removeBar() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.active--; l.active == 0 {
		l.bars.Wait()
		l.bars = nil
	}
}
