//go:build linux

package rehearsal

import (
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/spraycan/spraycan/internal/rehearsal/sandbox"
)

const maxProxied = 1000

// proxy stands in for the inventory's. It refuses every request, and notes its host.
type proxy struct {
	server *http.Server

	mutex    sync.Mutex
	attempts []sandbox.Attempt
}

func (p *proxy) start(gap *sandbox.Gap) error {
	listener, err := gap.Listen(proxyPort)
	if err != nil {
		return err
	}
	p.server = &http.Server{Handler: p, ReadHeaderTimeout: time.Minute}
	go func() { _ = p.server.Serve(listener) }() // It ends when it is closed.
	return nil
}

func (p *proxy) close() {
	if p.server != nil {
		_ = p.server.Close() // Its network goes next.
	}
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	from, _ := netip.ParseAddrPort(request.RemoteAddr) // It is that of a TCP connection.
	attempt := sandbox.Attempt{Time: time.Now(), From: from.Addr(), Name: request.URL.Hostname()}
	p.mutex.Lock()
	isKnown := slices.ContainsFunc(p.attempts, func(a sandbox.Attempt) bool { return a.Name == attempt.Name })
	if attempt.Name != "" && !isKnown && len(p.attempts) < maxProxied {
		p.attempts = append(p.attempts, attempt)
	}
	p.mutex.Unlock()
	http.Error(w, "the proxy of a rehearsal passes nothing on", http.StatusForbidden)
}

func (p *proxy) list() []sandbox.Attempt {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return slices.Clone(p.attempts)
}
