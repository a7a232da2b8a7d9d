package main

import (
	"fmt"
	"strings"
)

// table is the result, in Markdown.
type table struct{ rows strings.Builder }

func (t *table) String() string {
	return "| | spraycan | beside | result | target | held |\n|---|---|---|---|---|---|\n" + t.rows.String()
}

func (t *table) add(name, ours, theirs, result, target string, held bool) {
	verdict := "yes"
	if target == "" {
		verdict = ""
	} else if !held {
		verdict = "**no**"
	}
	fmt.Fprintf(&t.rows, "| %s | %s | %s | %s | %s | %s |\n", name, ours, theirs, result, target, verdict)
}

func (t *table) atMost(name, ours, theirs string, ratio, limit float64) {
	t.add(name, ours, theirs, times(ratio), fmt.Sprintf("≤ %g×", limit), ratio <= limit)
}

func (t *table) less(name, ours, theirs string, ratio float64) {
	t.add(name, ours, theirs, times(ratio), "< 1×", ratio < 1)
}

// compare adds a row that has no target.
func (t *table) compare(name, ours, theirs string, ratio float64) {
	t.add(name, ours, theirs, times(ratio), "", false)
}

func (t *table) memory(name string, peak, limit float64) {
	t.add("memory, "+name, megabytes(peak), "", "", "< "+megabytes(limit), peak < limit)
}

func times(ratio float64) string { return fmt.Sprintf("%.2f×", ratio) }

func megabytes(bytes float64) string { return fmt.Sprintf("%.0f MB", bytes/1e6) }

func (s sample) time() string { return fmt.Sprintf("%.2f s (CPU %.2f s)", s.seconds, s.cpu) }

func (s sample) speed() string {
	return fmt.Sprintf("%s/s (CPU %.2f s/GB)", megabytes(s.bytes/s.seconds), s.cpu/s.bytes*1e9)
}
