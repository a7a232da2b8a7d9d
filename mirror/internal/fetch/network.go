package fetch

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"github.com/git-lfs/go-netrc/netrc"
	"golang.org/x/net/http/httpproxy"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/text"
)

// network makes the connections, with a client certificate for the hosts that have one.
type network struct {
	plain *http.Transport

	mu        sync.Mutex
	certified map[string]*http.Transport
}

func newNetwork() (*network, error) {
	roots, err := trustedRoots()
	if err != nil {
		return nil, err
	}
	proxy := httpproxy.FromEnvironment().ProxyFunc()
	plain := http.DefaultTransport.(*http.Transport).Clone()
	plain.Proxy = func(r *http.Request) (*url.URL, error) { return proxy(r.URL) }
	plain.TLSClientConfig = &tls.Config{RootCAs: roots}
	plain.MaxIdleConnsPerHost = 2 * parallel
	// Some servers label a .tar.gz as gzip-encoded, and decoding it would change its digest.
	plain.DisableCompression = true
	return &network{plain: plain, certified: map[string]*http.Transport{}}, nil
}

// trustedRoots adds SSL_CERT_FILE to the system's roots. Go alone ignores that variable on macOS,
// and everywhere when the file is unreadable.
func trustedRoots() (*x509.CertPool, error) {
	roots, err := x509.SystemCertPool()
	file := os.Getenv("SSL_CERT_FILE")
	if file == "" {
		return roots, err
	}
	certificates, readErr := text.ReadFile(file, 16<<20)
	if err := errors.Join(readErr, err); err != nil {
		return nil, fault.Usage.Errorf("SSL_CERT_FILE: %w", err)
	}
	if !roots.AppendCertsFromPEM(certificates) {
		return nil, fault.Usage.Errorf("SSL_CERT_FILE: %s holds no PEM certificate", file)
	}
	return roots, nil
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

// netrcTransport logs in per request, so a redirect to another host gets only that host's login.
type netrcTransport struct {
	next   http.RoundTripper
	logins *netrc.Netrc
}

func loadNetrc() (*netrc.Netrc, error) {
	path := os.Getenv("NETRC")
	if path == "" {
		path = filepath.Join(os.Getenv("HOME"), ".netrc")
	}
	data, err := text.ReadFile(path, 1<<20)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	logins, err := netrc.Parse(bytes.NewReader(data))
	if syntax, ok := errors.AsType[*netrc.Error](err); ok {
		// Its message may quote a password.
		return nil, fault.Usage.Errorf("%s:%d: not valid in a .netrc", path, syntax.LineNum)
	}
	return logins, err
}

func (t *netrcTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	login, redirected := t.logins.FindMachine(request.URL.Hostname(), ""), request.Response != nil
	if login != nil && (!login.IsDefault() || !redirected) && request.Header.Get("Authorization") == "" {
		request = request.Clone(request.Context())
		request.SetBasicAuth(login.Login, login.Password)
	}
	return t.next.RoundTrip(request)
}
