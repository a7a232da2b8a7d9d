package misses

import (
	"cmp"
	"slices"
	"time"

	"github.com/spraycan/spraycan/manifests"
)

const (
	maxMisses = 3000
	// staleAfter is when a miss that no client has repeated may give way in a full table.
	staleAfter = 90 * 24 * time.Hour
)

// quotas keep room for clients that have few misses, however many the others cause. A new miss
// is added if, in any row, the table and the client both have fewer.
var quotas = []struct{ total, perClient int }{{1000, 1000}, {2000, 100}, {maxMisses, 10}}

type key struct {
	kind manifests.Kind
	ref  string
}

func (m Miss) key() key { return key{m.Kind, m.Ref} }

// Table is a bounded set of misses, in which no client can displace another's.
type Table struct {
	// order has the one that was asked for longest ago first.
	order []*Miss
	byKey map[key]*Miss
	// owned counts the misses of each [Miss.Owner].
	owned map[string]int
	// redacted is set if a restored miss had credentials.
	redacted bool
}

// outcome is what a request did to a Table.
type outcome int

const (
	refused outcome = iota
	added
	// updated is a repeat, or a miss that took the place of another.
	updated
)

func newTable() *Table {
	return &Table{byKey: map[key]*Miss{}, owned: map[string]int{}}
}

// count records one request, made at its Last, and returns the miss as it now is.
func (t *Table) count(request Miss) (Miss, outcome) {
	request.Count = 1
	request.First = request.Last
	if known := t.byKey[request.key()]; known != nil {
		request.Count += known.Count
		request.First = known.First
		if known.FirstClient != "" || known.Client != request.Client {
			request.FirstClient = known.Owner()
		}
	}
	return request, t.put(request)
}

// restore adds a miss of a saved list, which has passed the quotas already.
func (t *Table) restore(saved Miss) {
	miss := saved.Redacted()
	t.redacted = t.redacted || miss.Ref != saved.Ref
	if known := t.byKey[miss.key()]; known != nil { // The two differed only in their credentials.
		miss.Count += known.Count
		miss.First = known.First
		t.remove(known)
	}
	if len(t.order) < maxMisses {
		t.insert(miss)
	}
}

// replay takes a line of the journal, unless the saved list is newer.
func (t *Table) replay(miss Miss) {
	if known := t.byKey[miss.key()]; known == nil || known.Count < miss.Count {
		t.put(miss)
	}
}

func (t *Table) put(miss Miss) outcome {
	displaced := t.byKey[miss.key()]
	if displaced == nil && t.hasRoomFor(miss.Owner()) {
		t.insert(miss)
		return added
	}
	if displaced == nil {
		displaced = t.replaceableBy(miss)
	}
	if displaced == nil {
		return refused
	}
	t.remove(displaced)
	t.insert(miss)
	return updated
}

func (t *Table) hasRoomFor(client string) bool {
	for _, quota := range quotas {
		if len(t.order) < quota.total && t.owned[client] < quota.perClient {
			return true
		}
	}
	return false
}

// replaceableBy returns the oldest miss that is stale, or that only this miss's client has asked for.
func (t *Table) replaceableBy(miss Miss) *Miss {
	for _, old := range t.order {
		isOwn := old.FirstClient == "" && old.Client == miss.Owner()
		if isOwn || miss.Last.Sub(old.Last) > staleAfter {
			return old
		}
	}
	return nil
}

func (t *Table) insert(miss Miss) {
	t.order = append(t.order, &miss)
	t.byKey[miss.key()] = &miss
	t.owned[miss.Owner()]++
}

func (t *Table) remove(miss *Miss) {
	t.order = slices.DeleteFunc(t.order, func(other *Miss) bool { return other == miss })
	delete(t.byKey, miss.key())
	t.owned[miss.Owner()]--
	if t.owned[miss.Owner()] == 0 {
		delete(t.owned, miss.Owner())
	}
}

// IsFull reports whether no client can add a miss.
func (t *Table) IsFull() bool { return len(t.order) == maxMisses }

// dropSatisfied removes the misses that are satisfied, and reports whether there were any.
func (t *Table) dropSatisfied(satisfied Satisfied) bool {
	before := len(t.order)
	for _, miss := range slices.Clone(t.order) {
		if satisfied(*miss) {
			t.remove(miss)
		}
	}
	return len(t.order) < before
}

// Open returns the misses that are not satisfied and were last requested at or after since, by kind and ref.
// A miss from a clock that was far ahead is not recent.
func (t *Table) Open(satisfied Satisfied, since time.Time) []Miss {
	tomorrow := time.Now().Add(24 * time.Hour)
	misses := []Miss{}
	for _, miss := range t.order {
		inPeriod := since.IsZero() || !miss.Last.Before(since) && miss.Last.Before(tomorrow)
		if inPeriod && !satisfied(*miss) {
			misses = append(misses, *miss)
		}
	}
	slices.SortFunc(misses, func(a, b Miss) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Ref, b.Ref))
	})
	return misses
}
