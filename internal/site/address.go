package site

import (
	"net"
	"net/netip"
	"time"

	"github.com/spraycan/spraycan/internal/site/probe"
)

// endpoint is how nodes reach the site.
type endpoint struct {
	Addresses []string `json:"addresses"`
	PlainHTTP bool     `json:"plainHttp,omitempty"`
	// OwnCertificate is set when the server presents the user's certificate, and OwnCA
	// when the site also has the CA behind that, for nodes to trust.
	OwnCertificate bool `json:"ownCertificate,omitempty"`
	OwnCA          bool `json:"ownCa,omitempty"`
	// OwnExpires is when the user's certificate ends, for operators, who may not read its file.
	OwnExpires time.Time `json:"ownExpires,omitzero"`
	// EarlierCAExpires is when the site's CA ended before it was extended. Nodes have that copy until
	// their next run.
	EarlierCAExpires time.Time `json:"earlierCaExpires,omitzero"`
}

// Address is the HOST:PORT that nodes use.
func (s *Site) Address() string { return s.state.Addresses[0] }

// PlainHTTP reports whether the site is served without TLS.
func (s *Site) PlainHTTP() bool { return s.state.PlainHTTP }

// URL is the site's root as nodes reach it, with no slash at the end.
func (s *Site) URL() string { return s.URLs()[0] }

// URLs has the root for each address.
func (s *Site) URLs() []string {
	var urls []string
	for _, address := range s.state.Addresses {
		urls = append(urls, s.scheme()+"://"+address)
	}
	return urls
}

func (s *Site) scheme() string {
	if s.PlainHTTP() {
		return "http"
	}
	return "https"
}

// ListenAddress is the first address's port on every interface, as an address may be a name or lie
// behind NAT. A site whose only address is on loopback stays there.
func (s *Site) ListenAddress() string {
	first, err := netip.ParseAddrPort(s.Address())
	if err == nil && first.Addr().IsLoopback() && len(s.state.Addresses) == 1 {
		return s.Address()
	}
	_, port, _ := net.SplitHostPort(s.Address())
	return ":" + port
}

// Probe finds this site's server on this host.
func (s *Site) Probe() probe.Site {
	return probe.Site{Dir: s.dir, MarksDir: s.ServiceDir(), Scheme: s.scheme(), ListenAddress: s.ListenAddress()}
}

// Serving reports whether a server of this site answers on this host.
func (s *Site) Serving() bool { return s.Probe().State() != probe.NotRunning }
