// Package loopback keeps a test's traffic on this machine.
package loopback

import (
	"net"
	"strings"
	"testing"
)

// Only gives the test and its programs a proxy that does not answer, for all but loopback.
func Only(t testing.TB) {
	const closed = "http://127.0.0.1:1"
	for name, value := range map[string]string{"http_proxy": closed, "https_proxy": closed, "no_proxy": "localhost,127.0.0.1,::1"} {
		t.Setenv(name, value)
		t.Setenv(strings.ToUpper(name), value)
	}
}

// Pipes is a listener in memory, on which the clock of testing/synctest can run ahead.
type Pipes chan net.Conn

// Dial returns the client's end of a new connection, once that is accepted.
func (p Pipes) Dial() net.Conn {
	client, server := net.Pipe()
	p <- server
	return client
}

// Accept waits for a Dial.
func (p Pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

// Close ends Accept.
func (p Pipes) Close() error { close(p); return nil }

// Addr is empty.
func (Pipes) Addr() net.Addr { return &net.TCPAddr{} }
