package ui

import (
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/vbauerster/mpb/v8"
	"golang.org/x/term"

	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/text"
)

// Log writes lines for the user, and on a terminal draws progress bars below them.
// It is safe for concurrent use. A nil *Log is silent.
type Log struct {
	out      io.Writer
	terminal bool

	mu       sync.Mutex
	bars     *mpb.Progress // set while any bar is drawn
	barCount int
	batches  []*Batch // those that are open; only the first is shown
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

// printTransferred writes the line for something that has arrived.
func (l *Log) printTransferred(label string, size int64) {
	l.Printf("%9s  %s", text.Size(size), label)
}

// container returns what draws the bars, and counts one more bar. The caller holds l.mu.
func (l *Log) container() *mpb.Progress {
	if l.bars == nil {
		l.bars = mpb.New(mpb.WithOutput(l.out), mpb.WithWidth(barWidth))
	}
	l.barCount++
	return l.bars
}

// removeBar takes a bar off the screen. The caller holds l.mu.
func (l *Log) removeBar(bar *mpb.Bar) {
	bar.Abort(true)
	l.barCount--
	if l.barCount == 0 {
		l.bars.Wait()
		l.bars = nil
	}
}
