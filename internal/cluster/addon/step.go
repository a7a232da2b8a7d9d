package addon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// stepFor is a step on some objects, or nothing if there are none.
func stepFor(verb string, ids []identity, do func(context.Context) error) []step {
	if len(ids) == 0 {
		return nil
	}
	return []step{{verb + " " + count(ids), do}}
}

// notYet is a failure that may pass.
type notYet struct{ error }

// until calls try again for as long as it returns [notYet], and logs each new reason.
func (m *Manager) until(ctx context.Context, try func() error) error {
	deadline := time.Now().Add(m.Timeout)
	logged := ""
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 3*time.Second) {
		err := try()
		if _, mayPass := errors.AsType[notYet](err); !mayPass || ctx.Err() != nil {
			return cmp.Or(ctx.Err(), err)
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("still, after %s: %w\nfix that and run the command again, "+
				"or allow more time with `spraycan addon apply --timeout`", m.Timeout, err)
		}
		if reason := firstLine(err.Error()); reason != logged && pause > time.Second {
			logged = reason
			m.Log.Printf("  waiting: %s", reason)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

func firstLine(s string) string {
	if line, _, more := strings.Cut(strings.TrimSpace(s), "\n"); more {
		return line + " ..."
	}
	return strings.TrimSpace(s)
}

// step is one thing to do. One without a title is bookkeeping.
type step struct {
	title string
	do    func(context.Context) error
}

// perform takes the steps unless this is a dry run, and notes them in the result.
func (m *Manager) perform(ctx context.Context, result *Result, steps []step) error {
	for _, s := range steps {
		if s.title != "" {
			result.Steps = append(result.Steps, s.title)
		}
		if m.DryRun {
			continue
		}
		if s.title != "" {
			m.Log.Printf("addon %s: %s", result.Name, s.title)
		}
		err := ctx.Err()
		if err == nil {
			err = s.do(ctx)
		}
		if err != nil {
			result.State = "failed"
			return fmt.Errorf("addon %s: %s: %w", result.Name, cmp.Or(s.title, "its record"), err)
		}
	}
	return nil
}
