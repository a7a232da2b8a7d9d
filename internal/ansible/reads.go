package ansible

import (
	"reflect"
	"slices"
)

// Reads records what an evaluation looked at, so that it can stand for other hosts.
type Reads struct {
	play *Play
	host *playHost
	// names holds those that were read and that some host sets for itself.
	names []string
	// identity is set once the host's name, or the list of its variables, was read.
	identity bool
}

// Reads returns the scope's record, which grows as the scope is used.
func (s *Scope) Reads() *Reads { return s.reads }

// HoldFor reports whether another host, in the same [Context], would have read
// the same: it is in the same groups, and agrees on each host variable that was read.
func (r *Reads) HoldFor(host string) bool {
	other := r.play.hosts[host]
	if other == r.host {
		return true
	}
	if r.identity || other.membership != r.host.membership {
		return false
	}
	return !slices.ContainsFunc(r.names, func(name string) bool {
		a, b := r.host.own[name], other.own[name]
		// Not Python's equality, to which 1, 1.0 and true are one value.
		return a != b && (a == nil || b == nil || !reflect.DeepEqual(a.Value, b.Value))
	})
}

func (r *Reads) note(name string) {
	if r.play.hostLevel[name] && !slices.Contains(r.names, name) {
		r.names = append(r.names, name)
	}
}
