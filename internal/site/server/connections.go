package server

import (
	"container/list"
	"context"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/spraycan/spraycan/internal/site/address"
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
	case state == http.StateIdle:
		cs.stopWaiting(c)
		c.safeUntil = time.Time{}
		c.place = cs.waiting.PushBack(c)
	case state == http.StateClosed:
		cs.forget(c)
	}
}

// markBusy protects a connection as next begins to answer. StateActive would not do, as net/http
// skips it for a request that came together with the one before, as apt's do.
func (cs *connections) markBusy(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		cs.mutex.Lock()
		if c := cs.open[r.Context().Value(connKey{}).(net.Conn)]; c != nil {
			cs.stopWaiting(c)
		}
		cs.mutex.Unlock()
		next.ServeHTTP(w, r)
	})
}

type connKey struct{}

// withConn is an [http.Server.ConnContext].
func withConn(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, conn)
}

func (cs *connections) admit(conn net.Conn) {
	client := address.Host(conn.RemoteAddr().String())
	admitted := hasRoom(len(cs.open), cs.byClient[client])
	if !admitted {
		admitted = cs.makeRoom(client)
	}
	if !admitted {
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
	if secure, ok := conn.(*secureConn); ok {
		conn = secure.NetConn()
	}
	conn.Close()
}
