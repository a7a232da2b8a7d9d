package publish

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/web"
)

// stallTimeout leaves a server the time to commit a large upload.
const stallTimeout = 5 * time.Minute

func newNetwork(caFile string) (*http.Transport, error) {
	network := http.DefaultTransport.(*http.Transport).Clone()
	network.MaxIdleConnsPerHost = parallel
	network.DisableCompression = true
	dial := network.DialContext
	network.DialContext = func(ctx context.Context, kind, address string) (net.Conn, error) {
		conn, err := dial(ctx, kind, address)
		if err != nil {
			return nil, err
		}
		return watchedConn{conn}, nil
	}
	if caFile == "" {
		return network, nil
	}
	roots, err := web.Roots(caFile)
	if err != nil {
		return nil, fmt.Errorf("--ca: %w", err)
	}
	network.TLSClientConfig = &tls.Config{RootCAs: roots}
	return network, nil
}

// watchedConn fails when nothing has moved in either direction for stallTimeout.
type watchedConn struct{ net.Conn }

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout))
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout))
	return c.Conn.Write(p)
}

// parseLocation reads "[scheme://]host[/path]", and returns a path with no slash at either end.
// Its errors do not repeat the text, which may hold a secret.
func parseLocation(location string, plainHTTP bool) (*url.URL, error) {
	location = strings.TrimSpace(location)
	if !strings.Contains(location, "://") {
		if plainHTTP {
			location = "http://" + location
		} else {
			location = "https://" + location
		}
	}
	u, err := url.Parse(location)
	switch {
	case strings.ContainsAny(location, "@?#"):
		return nil, errors.New("it takes no login and no query; `spraycan publish --help` says where logins come from")
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("it is not of the form [https://]HOST[:PORT][/PATH]")
	}
	return &url.URL{Scheme: u.Scheme, Host: u.Host, Path: strings.Trim(u.Path, "/")}, nil
}

// explain adds the next step to an error that has a usual cure.
func explain(err error) error {
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return fmt.Errorf("%w; for a company CA, pass its PEM file with --ca", err)
	}
	if web.SpeaksPlainHTTP(err) {
		return errors.New("the server speaks plain HTTP; if that is meant, name it with http://, or pass --plain-http")
	}
	return err
}
