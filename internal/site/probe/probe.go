// Package probe finds out whether a server of a site is running on this host. A server leaves a mark
// that says where it listens, and counts as running only if it answers there with the site's ID.
package probe

import (
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/layout"
)

const (
	// IDHeader has [Site.ID] in the answer to /healthz.
	IDHeader = "Spraycan-Site"
	// listenerPrefix, a scheme and an address name an empty file, which says where a server listens.
	listenerPrefix = "listening-"
	maxListeners   = 16
	probeTimeout   = 3 * time.Second
)

// Site says where to look for a site's server.
type Site struct {
	Dir string
	// MarksDir is the directory that the server can write.
	MarksDir string
	// Scheme and ListenAddress are where a server listens by default.
	Scheme, ListenAddress string
}

// State is what a probe finds.
type State int

// The states of a site's server.
const (
	NotRunning State = iota
	Running
	// RunningWithoutID is a server of v0.1.0, which is known only by its lock on MarksDir.
	RunningWithoutID
)

// listener is a place where a server of the site may answer.
type listener struct {
	scheme, address string
	mayLackID       bool
}

// IsMark reports whether a file in MarksDir is one that [Site.MarkServing] writes.
func IsMark(name string) bool { return strings.HasPrefix(name, listenerPrefix+"http") }

// ID tells this site from any other on the host.
func (s Site) ID() string {
	var stat syscall.Stat_t
	_ = syscall.Stat(s.Dir, &stat) // A site that is gone has no server to find.
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %d", stat.Dev, stat.Ino))
	return fmt.Sprintf("%x", sum[:8])
}

// MarkServing tells [Site.State] where to ask, until stop is called. It never waits for a lock.
// A server needs neither the mark nor the lock, and a read-only disk takes only the lock.
func (s Site) MarkServing(address net.Addr) (stop func()) {
	for _, name := range s.listenerNames() {
		if s.ask(parseListener(name)) == NotRunning { // Its server was killed.
			_ = os.Remove(filepath.Join(s.MarksDir, name))
		}
	}
	mark := filepath.Join(s.MarksDir, listenerPrefix+s.Scheme+"-"+address.String())
	_ = fileio.WriteFileAtomic(mark, nil, 0o644)
	unlock, err := fileio.TryLockPath(s.MarksDir, fileio.Shared)
	return func() {
		_ = os.Remove(mark)
		if err == nil {
			unlock()
		}
	}
}

// State asks wherever a server of this site may listen.
func (s Site) State() State {
	var listeners []listener
	for _, name := range s.listenerNames() {
		listeners = append(listeners, parseListener(name))
	}
	if len(listeners) == 0 && s.isLocked() {
		listeners = append(listeners, listener{scheme: s.Scheme, address: s.ListenAddress, mayLackID: true})
	}
	results := make(chan State, len(listeners))
	for _, l := range listeners {
		go func() { results <- s.ask(l) }()
	}
	for range listeners {
		state := <-results
		if state != NotRunning {
			return state
		}
	}
	return NotRunning
}

func (s Site) isLocked() bool {
	unlock, err := fileio.TryLockPath(s.MarksDir, fileio.Exclusive)
	if err == nil {
		unlock()
	}
	return errors.Is(err, fileio.ErrLocked)
}

func (s Site) listenerNames() (names []string) {
	entries, _ := os.ReadDir(s.MarksDir) // Without the directory there is no mark.
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), listenerPrefix) && len(names) < maxListeners {
			names = append(names, entry.Name())
		}
	}
	return names
}

func parseListener(name string) listener {
	scheme, address, _ := strings.Cut(strings.TrimPrefix(name, listenerPrefix), "-")
	return listener{scheme: scheme, address: address}
}

// ask requests /healthz. It sends no login, and checks no certificate, as a server whose
// certificate has expired is still running.
func (s Site) ask(l listener) State {
	address, ok := localAddress(l.address)
	if !ok {
		return NotRunning
	}
	client := &http.Client{
		Timeout:       probeTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport:     &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true},
	}
	response, err := client.Get(l.scheme + "://" + address.String() + layout.HealthPath)
	if err != nil {
		return NotRunning
	}
	response.Body.Close()
	id := response.Header.Get(IDHeader)
	isHealth := response.StatusCode == http.StatusOK || response.StatusCode == http.StatusServiceUnavailable
	switch {
	case isHealth && id == s.ID():
		return Running
	case isHealth && id == "" && l.mayLackID:
		return RunningWithoutID
	}
	return NotRunning
}

// localAddress returns where to reach a listener. The service writes the marks, so an address of
// another host is refused.
func localAddress(listen string) (netip.AddrPort, bool) {
	if strings.HasPrefix(listen, ":") {
		listen = "0.0.0.0" + listen
	}
	address, err := netip.ParseAddrPort(listen)
	switch {
	case err != nil:
		return address, false
	case address.Addr().IsUnspecified():
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), address.Port()), true
	case address.Addr().IsLoopback():
		return address, true
	}
	assigned, _ := net.InterfaceAddrs() // With no list, no address is this host's.
	return address, slices.ContainsFunc(assigned, func(own net.Addr) bool {
		return strings.HasPrefix(own.String(), address.Addr().String()+"/")
	})
}
