package fetch

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"sync"

	"golang.org/x/net/http/httpproxy"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/web"
)

const maxRedirects = 10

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
	proxy := httpproxy.FromEnvironment().ProxyFunc()
	plain := http.DefaultTransport.(*http.Transport).Clone()
	plain.Proxy = func(r *http.Request) (*url.URL, error) { return proxy(r.URL) }
	plain.TLSClientConfig = &tls.Config{RootCAs: roots}
	plain.MaxIdleConnsPerHost = 2 * parallel
	// Without pings, the retry of a stalled request would go down the same dead connection.
	plain.HTTP2 = &http.HTTP2Config{SendPingTimeout: stallTimeout / 2, PingTimeout: stallTimeout / 2}
	// Some servers label a .tar.gz as gzip-encoded, and decoding it would change its digest.
	plain.DisableCompression = true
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
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return fmt.Errorf("%w; for a company CA, set SSL_CERT_FILE to its PEM file", err)
	}
	return err
}

// FollowRedirect is an http.Client's CheckRedirect that keeps a login from every other server.
// Left alone, net/http would pass it to other ports and to subdomains.
func FollowRedirect(request *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return fmt.Errorf("more than %d redirects", maxRedirects)
	}
	request.Header.Del("Referer") // It would hold the signature of the URL before.
	first := via[0].URL
	if request.URL.Host != first.Host || lostTLS(request) {
		request.Header.Del("Authorization")
	}
	return nil
}

// lostTLS reports whether redirects have led from HTTPS to plain HTTP.
func lostTLS(request *http.Request) bool {
	for before := request.Response; before != nil && request.URL.Scheme == "http"; before = before.Request.Response {
		if before.Request.URL.Scheme == "https" {
			return true
		}
	}
	return false
}
