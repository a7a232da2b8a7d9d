package fetch

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"sync"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/web"
)

// network makes the connections, with a client certificate for the hosts that have one.
type network struct {
	plain *http.Transport

	mu        sync.Mutex
	certified map[string]*http.Transport
}

func newNetwork() (*network, error) {
	// Go alone ignores this variable on macOS, and everywhere when the file is unreadable.
	roots, err := web.Roots(os.Getenv("SSL_CERT_FILE"))
	if err != nil {
		return nil, fault.Usage.Errorf("SSL_CERT_FILE: %w", err)
	}
	plain := web.NewTransport(web.Options{Roots: roots, Connections: 2 * parallel})
	// Without pings, the retry of a stalled request would go down the same dead connection.
	plain.HTTP2 = &http.HTTP2Config{SendPingTimeout: stallTimeout / 2, PingTimeout: stallTimeout / 2}
	return &network{plain: plain, certified: map[string]*http.Transport{}}, nil
}

func (n *network) useCertificate(rawURL, certFile, keyFile string) error {
	certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return fault.Usage.Errorf("client certificate %s: %w", certFile, err)
	}
	u, err := url.Parse(rawURL)
	if err != nil {
		return fault.Usage.Errorf("client certificate %s: its repository's URL is malformed", certFile)
	}
	transport := n.plain.Clone()
	transport.TLSClientConfig.Certificates = []tls.Certificate{certificate}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.certified[u.Host] = transport
	return nil
}

func (n *network) RoundTrip(request *http.Request) (*http.Response, error) {
	n.mu.Lock()
	transport := n.certified[request.URL.Host]
	n.mu.Unlock()
	if transport == nil {
		transport = n.plain
	}
	return transport.RoundTrip(request)
}

// Explain adds the next step to a network error that has a usual cure.
func Explain(err error) error {
	if web.IsUnknownCA(err) {
		return fmt.Errorf("%w; for a company CA, set SSL_CERT_FILE to its PEM file", err)
	}
	return err
}
