package server

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
)

// maxHeaderLines bounds what net/http does not: a short header takes 30 times its size in memory,
// also while the request is incomplete.
const maxHeaderLines = 100

var errTooManyHeaders = errors.New("the request has too many headers")

// limitedListener gives connections whose requests have at most maxHeaderLines.
type limitedListener struct {
	net.Listener
	// config is nil for plain HTTP.
	config *tls.Config
	log    *limitedLog
}

func (l limitedListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	switch {
	case err != nil:
		return nil, err
	case l.config != nil:
		return &secureConn{Conn: tls.Server(conn, l.config), log: l.log}, nil
	}
	return &plainConn{TCPConn: conn.(*net.TCPConn)}, nil
}

// plainConn keeps the methods of a TCPConn, by which downloads reach sendfile.
type plainConn struct {
	*net.TCPConn
	lines lineCounter
}

func (c *plainConn) Read(p []byte) (int, error) { return c.lines.read(c.TCPConn, p) }

// secureConn reports a failed handshake, as net/http does only for a bare tls.Conn.
type secureConn struct {
	*tls.Conn
	log   *limitedLog
	lines lineCounter
	// failed is set once that is reported.
	failed bool
}

func (c *secureConn) Read(p []byte) (int, error) {
	err := c.Handshake()
	if err == nil {
		return c.lines.read(c.Conn, p)
	}
	if !c.failed && !errors.Is(err, net.ErrClosed) {
		c.failed = true
		c.log.printf("TLS handshake error from %s: %v", c.RemoteAddr(), err)
		if notTLS, ok := errors.AsType[tls.RecordHeaderError](err); ok && notTLS.Conn != nil {
			_, _ = io.WriteString(notTLS.Conn,
				"HTTP/1.0 400 Bad Request\r\n\r\nClient sent an HTTP request to an HTTPS server.\n")
		}
	}
	return 0, io.EOF
}

// lineCounter counts the lines since the last empty one, which ends a request's headers.
type lineCounter struct {
	lines int
	// length is that of the present line so far, and endsInCR tells its last byte.
	length   int
	endsInCR bool
}

func (c *lineCounter) read(from io.Reader, p []byte) (int, error) {
	if c.lines > maxHeaderLines {
		return 0, errTooManyHeaders
	}
	n, err := from.Read(p)
	for i, b := range p[:n] {
		if b != '\n' {
			c.length++
			c.endsInCR = b == '\r'
			continue
		}
		c.lines++
		if c.length == 0 || c.length == 1 && c.endsInCR {
			c.lines = 0
		}
		c.length = 0
		if c.lines > maxHeaderLines {
			return i, errTooManyHeaders
		}
	}
	return n, err
}
