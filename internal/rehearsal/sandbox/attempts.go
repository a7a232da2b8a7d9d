//go:build linux

package sandbox

import (
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"
)

// Attempt is a lookup of an outside name, or a packet for an outside address.
type Attempt struct {
	Time    time.Time
	Machine string
	// From is the address of the pod that asked, or else one of the machine's.
	From netip.Addr
	// Name is set for a lookup, and To for a packet.
	Name string
	To   netip.AddrPort
}

const (
	// repeatWindow is how long a machine's retries count as the same attempt.
	repeatWindow = 5 * time.Second
	// maxRepeats and maxAttempts bound the log. Past the first, only new targets are noted.
	maxRepeats  = 10_000
	maxAttempts = 20_000
)

// target is what an attempt is for.
type target struct {
	name string
	to   netip.AddrPort
}

// attemptLog holds the attempts that the gateway sees. By then CoreDNS or a node's NAT has hidden who asked, so
// the log also hears of first packets inside the machines.
type attemptLog struct {
	mu       sync.Mutex
	attempts []Attempt
	// latest has the index of each target's last attempt from each machine.
	latest map[target]map[string]int
	// askers has the recent first packet for each target.
	askers map[target]asker
}

type asker struct {
	time    time.Time
	machine string
	address netip.Addr
	// isForwarder is true if it asked the gateway's name server, which CoreDNS does for others.
	isForwarder bool
}

func newAttemptLog() *attemptLog {
	return &attemptLog{latest: map[target]map[string]int{}, askers: map[target]asker{}}
}

func (l *attemptLog) list() []Attempt {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.attempts)
}

func (l *attemptLog) note(attempt Attempt) {
	l.mu.Lock()
	defer l.mu.Unlock()
	t := target{name: attempt.Name, to: attempt.To}
	last, isRepeat := l.latest[t][attempt.Machine]
	if isRepeat && (len(l.attempts) >= maxRepeats || time.Since(l.attempts[last].Time) < repeatWindow) {
		return
	}
	if len(l.attempts) >= maxAttempts {
		return
	}
	if l.latest[t] == nil {
		l.latest[t] = map[string]int{}
	}
	l.latest[t][attempt.Machine] = len(l.attempts)
	attempt.Time = time.Now()
	l.attempts = append(l.attempts, attempt)
	l.attribute(t)
}

// noteAsker hears of a packet inside a machine. It may do so before or after note hears of the same one.
func (l *attemptLog) noteAsker(machine string, p packet) {
	t := target{name: p.name}
	if p.name == "" {
		t.to = p.to
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	next := asker{time: time.Now(), machine: machine, address: p.from, isForwarder: p.to.Addr() == Gateway}
	known := l.askers[t]
	if known.isRecent() && (!known.isForwarder || next.isForwarder) {
		return
	}
	if len(l.askers) >= 1000 {
		maps.DeleteFunc(l.askers, func(_ target, a asker) bool { return !a.isRecent() })
	}
	l.askers[t] = next
	l.attribute(t)
}

func (a asker) isRecent() bool { return time.Since(a.time) < 2*time.Second }

// attribute gives the target's attempts of this moment to the pod that asked first.
func (l *attemptLog) attribute(t target) {
	a := l.askers[t]
	if !a.isRecent() || a.address.IsLoopback() {
		return
	}
	for machine, i := range l.latest[t] {
		attempt := &l.attempts[i]
		cameFromAsker := machine == a.machine || t.name != "" && !a.isForwarder
		if cameFromAsker && attempt.Time.Sub(a.time).Abs() < time.Second {
			attempt.Machine = a.machine
			attempt.From = a.address
		}
	}
}
