package main

import (
	"io"
	"sync"
	"time"
)

const (
	gigabit = 1e9
	// linkBurst is how much unused time a link makes up for, as a sleep may end late.
	linkBurst = 5 * time.Millisecond
)

// link shares one rate among all that is written through it.
type link struct {
	bitsPerSecond float64

	mu sync.Mutex
	// free is when all that was sent so far has passed.
	free time.Time
}

// pass returns once the link has had the time for more bytes.
func (l *link) pass(bytes int) {
	l.mu.Lock()
	if earliest := time.Now().Add(-linkBurst); l.free.Before(earliest) {
		l.free = earliest
	}
	l.free = l.free.Add(time.Duration(float64(bytes) * 8 / l.bitsPerSecond * float64(time.Second)))
	wait := time.Until(l.free)
	l.mu.Unlock()
	time.Sleep(wait)
}

// linkWriter writes to w at the pace of a link.
type linkWriter struct {
	link *link
	w    io.Writer
}

func (l linkWriter) Write(p []byte) (int, error) {
	l.link.pass(len(p))
	return l.w.Write(p)
}
