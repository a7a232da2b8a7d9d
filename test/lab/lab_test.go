package main

import (
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/net/ipv4"
)

func labThatPassed(t *testing.T, names ...string) *lab {
	t.Helper()
	l := &lab{options: options{state: t.TempDir()}}
	for _, name := range names {
		require.NoError(t, write(l.path("passed", name), "1s", 0o644))
	}
	return l
}

func TestResumesAtTheFirstPhaseThatHasNotPassed(t *testing.T) {
	l := labThatPassed(t, "tools", "guest")
	l.until = "build"
	due, err := l.due()
	require.NoError(t, err)
	assert.Equal(t, []string{"stand-ins", "build"}, phaseNames(due))
}

func TestRepeatingAPhaseVoidsThoseAfterIt(t *testing.T) {
	l := labThatPassed(t, "tools", "guest", "stand-ins")
	l.from, l.until = "guest", "guest"
	due, err := l.due()
	require.NoError(t, err)
	assert.Equal(t, []string{"guest"}, phaseNames(due))
	assert.FileExists(t, l.path("passed", "tools"))
	assert.NoFileExists(t, l.path("passed", "stand-ins"))
}

func TestRefusesToSkipAPhase(t *testing.T) {
	l := labThatPassed(t, "tools")
	l.from = "deploy"
	_, err := l.due()
	assert.ErrorContains(t, err, "needs phase guest")
	l.from = "deplyo"
	_, err = l.due()
	assert.ErrorContains(t, err, "the phases are tools, guest")
}

func TestCounterTellsOutsideFromCluster(t *testing.T) {
	g := &gap{outside: map[string]int{}}
	for _, to := range []string{"198.51.100.1", "198.51.100.1", "10.233.0.3", "10.234.0.1"} {
		packet, err := (&ipv4.Header{Version: ipv4.Version, Len: ipv4.HeaderLen, Src: net.ParseIP("192.0.2.6"), Dst: net.ParseIP(to)}).Marshal()
		require.NoError(t, err)
		g.count(packet)
	}
	outside, strays := g.take()
	assert.Equal(t, map[string]int{"192.0.2.6 to 198.51.100.1": 2, "192.0.2.6 to 10.234.0.1": 1}, outside)
	assert.Equal(t, 1, strays)
	outside, _ = g.take()
	assert.Empty(t, outside)
}

func TestOnlyLookupsOfOutsideHostsCount(t *testing.T) {
	for name, want := range map[string]bool{"registry.k8s.io.": true, "node1.": false, "node1.svc.cluster.local.": false} {
		assert.Equal(t, want, asksForOutsideHost(dnsmessage.Question{Name: dnsmessage.MustNewName(name), Type: dnsmessage.TypeA}), name)
	}
	assert.False(t, asksForOutsideHost(dnsmessage.Question{Name: dnsmessage.MustNewName("6.2.0.192.in-addr.arpa."), Type: dnsmessage.TypePTR}))
}
