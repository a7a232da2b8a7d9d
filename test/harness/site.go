package harness

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"
)

// Site is a user's site, installed and served on loopback.
type Site struct {
	Address string // host:port
	URL     string
	CA      string // the path of ca.crt
	Client  *http.Client
	// Stop ends the server, as the end of the test does too.
	Stop func()

	user *User
}

var portsTried atomic.Int64

// FreeAddress returns a loopback address that nothing listens on. Its port is given out once, and
// lies below those that the kernel picks, so no other test takes it before it is used.
func (u *User) FreeAddress() string {
	u.T.Helper()
	const first, count = 12_000, 20_000
	for {
		tried := int(portsTried.Add(1))
		address := fmt.Sprint("127.0.0.1:", first+(os.Getpid()*211+tried)%count)
		listener, err := net.Listen("tcp", address)
		if err == nil {
			require.NoError(u.T, listener.Close())
			return address
		}
		require.Less(u.T, tried, count, "no port is free: %v", err)
	}
}

// Serve installs a bundle in the user's site, with any further flags of install, and serves it.
func (u *User) Serve(bundle string, flags ...string) *Site {
	u.T.Helper()
	return u.ServeAt(u.FreeAddress(), bundle, flags...)
}

// ServeAt is Serve at an address of the caller's choice.
func (u *User) ServeAt(address, bundle string, flags ...string) *Site {
	u.T.Helper()
	u.Run(append([]string{"install", bundle, "--pub", u.Pub, "--address", address, "--no-start"}, flags...)...)
	return u.serve(address, !slices.Contains(flags, "--plain-http"))
}

// Resume serves, over TLS, a site that is already installed.
func (u *User) Resume() *Site {
	u.T.Helper()
	return u.serve(u.FreeAddress(), true)
}

func (u *User) serve(address string, withTLS bool) *Site {
	u.T.Helper()
	s := &Site{user: u, Address: address, URL: "http://" + address, CA: u.Path("site/ca.crt")}
	roots := x509.NewCertPool()
	if withTLS {
		s.URL = "https://" + address
		require.True(u.T, roots.AppendCertsFromPEM([]byte(u.Read("site/ca.crt"))))
	}
	s.Client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	s.Start()
	return s
}

// Start runs the server, which logs to serve.log in the user's directory, and waits for it.
func (s *Site) Start() {
	t := s.user.T
	t.Helper()
	server := s.user.Command(s.user.Binary, "serve", "--listen", s.Address)
	s.user.Start(server, "serve.log")
	s.Stop = sync.OnceFunc(func() {
		s.Client.CloseIdleConnections()
		_ = server.Process.Signal(syscall.SIGTERM)
		_ = server.Wait()
	})
	t.Cleanup(s.Stop)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		response, err := s.Client.Get(s.URL + "/healthz")
		if err == nil {
			response.Body.Close()
			return
		}
		require.True(t, time.Now().Before(deadline), "the site does not answer: %v", err)
	}
}

// Get returns the status and body of a path of the site.
func (s *Site) Get(path string) (int, string) {
	s.user.T.Helper()
	response, err := s.Client.Get(s.URL + path)
	require.NoError(s.user.T, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(s.user.T, err)
	return response.StatusCode, string(body)
}
