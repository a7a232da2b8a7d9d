package ansible

import "reflect"

// Reads records what an evaluation looked at, so that it can stand for other hosts.
type Reads struct {
	play  *Play
	host  *playHost
	names map[string]bool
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
	return !r.identity && other.membership == r.host.membership && r.agree(r.host.own, other.own) && r.agree(other.own, r.host.own)
}

func (r *Reads) agree(a, b Vars) bool {
	for name, v := range a {
		// Not Python's equality, to which 1, 1.0 and true are one value.
		if r.names[name] && (b[name] == nil || !reflect.DeepEqual(v.Value, b[name].Value)) {
			return false
		}
	}
	return true
}
