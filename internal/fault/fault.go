// Package fault sorts errors into the kinds that have an exit code of their own.
package fault

import (
	"errors"
	"fmt"
)

// Kind is a class of failure. Its value is the exit code, and errors.Is finds it.
type Kind int

const (
	// Usage is a wrong command line, spec or inventory.
	Usage Kind = 2
	// Mismatch is a signature or digest that does not hold.
	Mismatch Kind = 3
	// Missing is something needed that a bundle or site lacks.
	Missing Kind = 4
	// Playbook is a playbook that Ansible ran, and that failed.
	Playbook Kind = 5
)

func (k Kind) Error() string { return fmt.Sprintf("exit status %d", int(k)) }

// Errorf is fmt.Errorf for an error of this kind.
func (k Kind) Errorf(format string, args ...any) error {
	return k.Wrap(fmt.Errorf(format, args...))
}

// Wrap gives err this kind and keeps its message. It returns nil for nil.
func (k Kind) Wrap(err error) error {
	if err == nil {
		return nil
	}
	return marked{err, k}
}

type marked struct {
	error
	kind Kind
}

func (m marked) Unwrap() []error { return []error{m.error, m.kind} }

// ExitCode returns the code of the gravest kind in err, and 1 if it has none.
func ExitCode(err error) int {
	if err == nil {
		return 0
	}
	for _, kind := range []Kind{Playbook, Mismatch, Missing, Usage} {
		if errors.Is(err, kind) {
			return int(kind)
		}
	}
	return 1
}
