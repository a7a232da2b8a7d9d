// Package gap describes what may make a deployment incomplete or wrong, and that spraycan cannot
// settle alone. A gap stops a command until it is cured, or waived in the spec.
package gap

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spraycan/spraycan/internal/text"
)

// Gap is one open question.
type Gap struct {
	// ID is "<kind>" or "<kind>:<subject>". Users copy it into their spec, so it never changes,
	// and it holds no local path and no secret.
	ID string `json:"id"`
	// What says what is wrong, and Fix how to cure it.
	What string `json:"what"`
	Fix  string `json:"fix"`
	// Always makes the gap stop a command also for a lock that was written before spraycan had gaps.
	// It is for a leak, and for what can be cured without a new bundle.
	Always bool `json:"-"`
}

// WaiverLine returns the item of the spec's waive list that lets the gap pass.
func (g Gap) WaiverLine() string {
	// Go's escapes are all valid in YAML.
	return fmt.Sprintf("- {gap: %q, reason: \"…\"}", g.ID)
}

// Warning describes, in one line, a gap that does not stop the command.
func (g Gap) Warning() string { return g.What + "; " + g.Fix }

// List holds gaps in the order in which they were found, each ID once. As an error it prints them all.
type List []Gap

// Add appends the gaps whose IDs are new.
func (l *List) Add(gaps ...Gap) {
	for _, g := range gaps {
		if !l.Has(g.ID) {
			*l = append(*l, g)
		}
	}
}

// Has reports whether the list has a gap with this ID.
func (l List) Has(id string) bool {
	return slices.ContainsFunc(l, func(g Gap) bool { return g.ID == id })
}

// Sorted returns the gaps in the order of their IDs.
func (l List) Sorted() List {
	return slices.SortedFunc(slices.Values(l), func(a, b Gap) int { return strings.Compare(a.ID, b.ID) })
}

// Err returns the list as an error, or nil if it is empty.
func (l List) Err() error {
	if len(l) == 0 {
		return nil
	}
	return l
}

// Error describes each gap, with its cure and the line that waives it.
func (l List) Error() string {
	var lines []string
	for _, g := range l {
		lines = append(lines,
			"gap: "+printable(g.What),
			"  fix: "+printable(g.Fix),
			"  or accept it, under waive in the spec:",
			"    "+g.WaiverLine())
	}
	return strings.Join(lines, "\n")
}

// printable escapes control characters, as a gap quotes upstream's text, and indents further lines.
func printable(message string) string {
	lines := strings.Split(strings.TrimSpace(message), "\n")
	for i, line := range lines {
		lines[i] = text.Printable(line)
	}
	return strings.Join(lines, "\n    ")
}

// Collector gathers gaps from several goroutines. A nil *Collector drops them.
type Collector struct {
	mutex sync.Mutex
	gaps  List
}

// Add notes gaps.
func (c *Collector) Add(gaps ...Gap) {
	if c == nil {
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.gaps.Add(gaps...)
}

// Take returns the gaps in the order of their IDs, and forgets them.
func (c *Collector) Take() List {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	gaps := c.gaps.Sorted()
	c.gaps = nil
	return gaps
}
