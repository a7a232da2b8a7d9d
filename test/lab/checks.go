package main

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/kubespray/containers"
	"github.com/spraycan/spraycan/internal/rehearsal/sandbox"
)

// checkBare fails unless the machines need a bundle, and the gap notes what tries to leave it.
func (l *lab) checkBare() {
	for _, m := range l.machines {
		require.Empty(l, m.sh("command -v python3 ping update-ca-certificates || true"), "on %s", m.Name)
	}
	// Both are reserved for documentation, and neither attempt gets past the gap's gateway.
	const address, name = "198.51.100.1", "example.org"
	l.site.sh("! timeout 1 bash -c ': </dev/tcp/" + address + "/443' && ! getent hosts " + name)
	var seen []string
	for _, attempt := range l.takeAttempts() {
		seen = append(seen, attempt.Name, attempt.To.Addr().String())
	}
	require.Subset(l, seen, []string{address, name}, "the gap must note a packet and a lookup")
}

func (l *lab) checkSmoke() {
	l.spraycan("smoke", environment, "--timeout", "5m")
	l.held("smoke passes")
}

// misses returns the refs that the site on this machine has lacked since forgetMisses.
func (m *machine) misses() []string {
	var status struct {
		Misses *[]struct {
			Ref  string
			Last time.Time
		}
	}
	m.lab.must(json.Unmarshal([]byte(m.spraycan("status", "--json")), &status))
	require.NotNil(m.lab, status.Misses, "status has no list of misses")
	var refs []string
	for _, miss := range *status.Misses {
		if !miss.Last.Before(m.lab.missesSince) {
			refs = append(refs, miss.Ref)
		}
	}
	return refs
}

// forgetMisses excuses the misses so far, for a scenario that causes some on purpose.
func (l *lab) forgetMisses() { l.missesSince = time.Now() }

func (l *lab) checkNoMiss() {
	require.Empty(l, l.site.misses(), "the site has recorded misses")
	l.held("the site has recorded no miss")
}

// takeAttempts returns the attempts to leave since the last call.
func (l *lab) takeAttempts() []sandbox.Attempt {
	if l.gap == nil {
		return nil
	}
	attempts := l.gap.Attempts()[l.attemptsSeen:]
	l.attemptsSeen += len(attempts)
	// A node sends packets for the cluster's own addresses to its gateway until kube-proxy runs.
	return slices.DeleteFunc(attempts, func(a sandbox.Attempt) bool {
		return l.places.Of(cmp.Or(a.Name, a.To.Addr().String())) == containers.InCluster
	})
}

func (l *lab) checkNothingLeft() {
	require.Empty(l, l.takeAttempts(), "something has tried to leave the gap")
	l.held("nothing has tried to leave")
}
