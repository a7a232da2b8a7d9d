package ansible

import (
	"reflect"
	"slices"

	"github.com/spraycan/spraycan/internal/kubespray/jinja"
)

// Reads records what an evaluation looked at, so that it can stand for other hosts.
type Reads struct {
	play *Play
	host *playHost
	// names holds those that were read and that some host sets for itself.
	names []string
	// perHost holds the variables that read the host's identity: its name, or the list of its variables.
	// Most are tests such as "inventory_hostname in groups.etcd", on which many hosts agree.
	perHost []outcome
	// unique is set once the identity was read in a way that cannot be compared.
	unique bool
}

type outcome struct {
	context Context
	name    string
	value   jinja.Value
}

// Reads returns the scope's record, which grows as the scope is used.
func (s *Scope) Reads() *Reads { return s.reads }

// HoldFor reports whether another host, in the same [Context], would have read
// the same: it is in the same groups, and agrees on each host variable that was read.
func (r *Reads) HoldFor(host string) bool {
	other := r.play.hosts[host]
	if r.unique || other.membership != r.host.membership {
		return false
	}
	for _, name := range r.names {
		if !sameDefinition(r.host.own[name], other.own[name]) {
			return false
		}
	}
	return !slices.ContainsFunc(r.perHost, func(o outcome) bool {
		value, _, err := r.play.Scope(host, o.context).Lookup(o.name)
		return err != nil || value != o.value
	})
}

// sameDefinition compares values with their types. To Python's equality, 1, 1.0 and true would be one value.
func sameDefinition(a, b *Variable) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a == b || reflect.DeepEqual(a.Value, b.Value)
}

// note records that a variable was read.
func (r *Reads) note(name string) {
	if r.play.hostLevel[name] && !slices.Contains(r.names, name) {
		r.names = append(r.names, name)
	}
}

// noteIdentity records that the host's name, or the list of its variables, was read.
func (s *Scope) noteIdentity() {
	if s.readsIdentity != nil {
		*s.readsIdentity = true
	} else {
		s.reads.unique = true
	}
}

func (r *Reads) notePerHost(context Context, name string, value jinja.Value) {
	switch value.(type) {
	case bool, string:
		r.perHost = append(r.perHost, outcome{context, name, value})
	default:
		r.unique = true
	}
}
