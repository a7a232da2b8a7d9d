package server

import (
	"container/list"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"time"
)

// handshakeGrace is how long a new connection is safe from being closed for another.
const handshakeGrace = 5 * time.Second

// connectionQuotas keep room for clients that have few connections, however many the others open.
// A new one is admitted if, in any row, the server and the client both have fewer.
var connectionQuotas = []struct{ total, perClient int }{{3072, 512}, {4096, 32}}

// connections bounds the number of open connections, and so the server's memory. To make room it
// closes only one that waits for a request, so a download is never cut.
type connections struct {
	// refused is told of a client that is turned away.
	refused func(client string)

	mutex    sync.Mutex
	open     map[net.Conn]*connection
	byClient map[string]int
	// waiting has each *connection without a request, the one that has waited longest first.
	waiting list.List
}

type connection struct {
	conn   net.Conn
	client string
	// safeUntil is when it may be closed for another, and place is set while it waits.
	safeUntil time.Time
	place     *list.Element
}

func newConnections(refused func(client string)) *connections {
	return &connections{refused: refused, open: map[net.Conn]*connection{}, byClient: map[string]int{}}
}

// track is an [http.Server.ConnState].
func (cs *connections) track(conn net.Conn, state http.ConnState) {
	cs.mutex.Lock()
	defer cs.mutex.Unlock()
	c := cs.open[conn]
	switch {
	case state == http.StateNew:
		cs.admit(conn)
	case c == nil: // It was turned away, or closed for another.
	case state == http.StateActive:
		cs.stopWaiting(c)
	case state == http.StateIdle:
		cs.stopWaiting(c)
		c.safeUntil = time.Time{}
		c.place = cs.waiting.PushBack(c)
	default:
		cs.forget(c)
	}
}

func (cs *connections) admit(conn net.Conn) {
	client := hostOf(conn.RemoteAddr().String())
	if !hasRoom(len(cs.open), cs.byClient[client]) && !cs.makeRoom(client) {
		closeAtOnce(conn)
		cs.refused(client)
		return
	}
	c := &connection{conn: conn, client: client, safeUntil: time.Now().Add(handshakeGrace)}
	c.place = cs.waiting.PushBack(c)
	cs.open[conn] = c
	cs.byClient[client]++
}

func hasRoom(total, ofClient int) bool {
	for _, quota := range connectionQuotas {
		if total < quota.total && ofClient < quota.perClient {
			return true
		}
	}
	return false
}

// makeRoom closes the longest waiting connection that is the client's own, or that makes room for it.
func (cs *connections) makeRoom(client string) bool {
	anyWillDo := hasRoom(len(cs.open)-1, cs.byClient[client])
	now := time.Now()
	for place := cs.waiting.Front(); place != nil; place = place.Next() {
		c := place.Value.(*connection)
		if (anyWillDo || c.client == client) && now.After(c.safeUntil) {
			cs.forget(c)
			closeAtOnce(c.conn)
			return true
		}
	}
	return false
}

func (cs *connections) stopWaiting(c *connection) {
	if c.place != nil {
		cs.waiting.Remove(c.place)
		c.place = nil
	}
}

func (cs *connections) forget(c *connection) {
	cs.stopWaiting(c)
	delete(cs.open, c.conn)
	cs.byClient[c.client]--
	if cs.byClient[c.client] == 0 {
		delete(cs.byClient, c.client)
	}
}

// closeAtOnce skips the last message of TLS, which would wait for a client that does not read.
func closeAtOnce(conn net.Conn) {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	conn.Close()
}

func hostOf(address string) string {
	host, _, _ := net.SplitHostPort(address)
	return host
}
