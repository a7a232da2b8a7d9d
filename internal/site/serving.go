package site

import (
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spraycan/spraycan/internal/fileio"
)

const (
	// IDHeader has [Site.ID] in the answer to /healthz.
	IDHeader = "Spraycan-Site"
	// listenerPrefix, a scheme and an address name an empty file, which says where a server listens.
	listenerPrefix = "listening-"
	maxListeners   = 16
	probeTimeout   = 3 * time.Second
)

// listener is a place where a server of the site may answer.
type listener struct {
	scheme, address string
	// mayLackID is set for a server that is known only by its lock, as that of v0.1.0 is.
	mayLackID bool
}

// ID tells this site from any other on the host.
func (s *Site) ID() string {
	var stat syscall.Stat_t
	_ = syscall.Stat(s.dir, &stat) // A site that is gone has no server to find.
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %d", stat.Dev, stat.Ino))
	return fmt.Sprintf("%x", sum[:8])
}

// MarkServing tells [Site.Serving] where to ask, until stop is called. It never waits for a lock.
// A server needs neither the mark nor the lock, and a read-only disk takes only the lock.
func (s *Site) MarkServing(address net.Addr) (stop func()) {
	for _, name := range s.listenerNames() {
		if !s.answers(parseListener(name)) { // Its server was killed.
			_ = os.Remove(s.path(missesDir, name))
		}
	}
	mark := s.path(missesDir, listenerPrefix+s.scheme()+"-"+address.String())
	_ = fileio.WriteFileAtomic(mark, nil, 0o644)
	release, err := s.lockDir(missesDir, syscall.LOCK_SH|syscall.LOCK_NB)
	return func() {
		_ = os.Remove(mark)
		if err == nil {
			release()
		}
	}
}

// Serving reports whether a server of this site answers on this host.
func (s *Site) Serving() bool {
	var listeners []listener
	for _, name := range s.listenerNames() {
		listeners = append(listeners, parseListener(name))
	}
	release, err := s.lockDir(missesDir, syscall.LOCK_EX|syscall.LOCK_NB)
	if err == nil {
		release()
	} else if errors.Is(err, syscall.EWOULDBLOCK) && len(listeners) == 0 {
		listeners = append(listeners, listener{scheme: s.scheme(), address: s.ListenAddress(), mayLackID: true})
	}
	results := make(chan bool, len(listeners))
	for _, l := range listeners {
		go func() { results <- s.answers(l) }()
	}
	for range listeners {
		if <-results {
			return true
		}
	}
	return false
}

func (s *Site) listenerNames() (names []string) {
	entries, _ := os.ReadDir(s.path(missesDir)) // No directory is no mark.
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

// answers asks for /healthz. It sends no login, and checks no certificate, as a server whose
// certificate has expired is still running.
func (s *Site) answers(l listener) bool {
	address, ok := localAddress(l.address)
	if !ok {
		return false
	}
	client := &http.Client{
		Timeout:       probeTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport:     &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true},
	}
	response, err := client.Get(l.scheme + "://" + address.String() + "/healthz")
	if err != nil {
		return false
	}
	response.Body.Close()
	id := response.Header.Get(IDHeader)
	isHealth := response.StatusCode == http.StatusOK || response.StatusCode == http.StatusServiceUnavailable
	return isHealth && (id == s.ID() || id == "" && l.mayLackID)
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
