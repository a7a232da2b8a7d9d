// Package web is what spraycan's HTTP clients share: how to connect, whom to trust, and when to try again.
package web

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/net/http/httpproxy"
)

const maxRedirects = 10

// Options say how a transport connects.
type Options struct {
	// Roots are the CAs to trust. Nil stands for the system's.
	Roots *x509.CertPool
	// Direct ignores the environment's proxy.
	Direct bool
	// Connections is how many idle connections to keep for each host.
	Connections int
	// StallTimeout, if set, breaks a connection on which nothing has moved in either direction for that long.
	StallTimeout time.Duration
}

// NewTransport returns a transport that delivers bodies as they are sent.
func NewTransport(options Options) *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: options.Roots}
	transport.MaxIdleConnsPerHost = options.Connections
	// Some servers label a .tar.gz as gzip-encoded, and decoding it would change its digest.
	transport.DisableCompression = true
	transport.Proxy = nil
	if !options.Direct {
		proxy := httpproxy.FromEnvironment().ProxyFunc()
		transport.Proxy = func(r *http.Request) (*url.URL, error) { return proxy(r.URL) }
	}
	if options.StallTimeout > 0 {
		dial := transport.DialContext
		transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dial(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return watchedConn{conn, options.StallTimeout}, nil
		}
	}
	return transport
}

// watchedConn renews its deadline at every read and write.
type watchedConn struct {
	net.Conn
	timeout time.Duration
}

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout)) // On a closed connection, the read fails too.
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.timeout))
	return c.Conn.Write(p)
}

// NewClient returns a client that follows redirects by [FollowRedirect].
func NewClient(transport http.RoundTripper) *http.Client {
	return &http.Client{Transport: transport, CheckRedirect: FollowRedirect}
}

// FollowRedirect is an http.Client's CheckRedirect that keeps a login from every other server.
// Left alone, net/http would pass it to other ports, to subdomains and to plain HTTP.
func FollowRedirect(request *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return fmt.Errorf("more than %d redirects", maxRedirects)
	}
	request.Header.Del("Referer") // It would hold the signature of the URL before.
	if request.URL.Host != via[0].URL.Host || LostTLS(request) {
		request.Header.Del("Authorization")
	}
	return nil
}

// LostTLS reports whether redirects have led from HTTPS to plain HTTP.
func LostTLS(request *http.Request) bool {
	if request.URL.Scheme != "http" {
		return false
	}
	for before := request.Response; before != nil; before = before.Request.Response {
		if before.Request.URL.Scheme == "https" {
			return true
		}
	}
	return false
}

// IsUnknownCA reports whether a request failed because none of the trusted CAs signed the server's certificate.
func IsUnknownCA(err error) bool {
	_, unknown := errors.AsType[x509.UnknownAuthorityError](err)
	return unknown
}
