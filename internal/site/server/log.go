package server

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/spraycan/spraycan/internal/ui"
)

const (
	logPeriod      = 10 * time.Minute
	linesPerPeriod = 100
	maxLogLine     = 1200
)

// limitedLog is for lines that a client can cause. It writes only the first of each period.
type limitedLog struct {
	out *ui.Log
	// subject says what the lines are about.
	subject string

	mutex sync.Mutex
	began time.Time
	lines int
}

func (l *limitedLog) printf(format string, args ...any) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if time.Since(l.began) > logPeriod {
		l.began = time.Now()
		l.lines = 0
	}
	l.lines++
	if l.lines <= linesPerPeriod {
		l.out.Printf("%.*s", maxLogLine, fmt.Sprintf(format, args...))
	}
	if l.lines == linesPerPeriod {
		l.out.Printf("more lines about %s are left out for up to %.0f minutes", l.subject, logPeriod.Minutes())
	}
}

func (l *limitedLog) warnf(format string, args ...any) { l.printf("warning: "+format, args...) }

// Write takes a line of net/http's.
func (l *limitedLog) Write(line []byte) (int, error) {
	l.printf("%s", strings.TrimSpace(string(line)))
	return len(line), nil
}
