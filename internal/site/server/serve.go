package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"strings"
	"syscall"
	"time"

	"github.com/spraycan/spraycan/internal/process"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/site/systemd"
	"github.com/spraycan/spraycan/internal/ui"
)

const (
	maxHeaderBytes = 32 << 10
	maxRanges      = 100
	// requestTimeout is also how long a client has to read an answer that is no download.
	requestTimeout = 30 * time.Second
	idleTimeout    = 2 * time.Minute
	stopTimeout    = 10 * time.Second
)

// Serve serves the site at address, or at its own if that is empty, and tells systemd once it answers.
func Serve(ctx context.Context, s *site.Site, address string, out *ui.Log) error {
	listener, err := listen(s, address)
	if err != nil {
		return err
	}
	return run(ctx, s, listener, out, func() {
		if err := systemd.NotifyReady(); err != nil {
			out.Warnf("telling systemd that the server is ready: %v", err)
		}
	})
}

// listen opens address, or the site's own if that is empty.
func listen(s *site.Site, address string) (net.Listener, error) {
	if address == "" {
		address = s.ListenAddress()
	}
	listener, err := net.Listen("tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) && s.Serving() {
		return nil, fmt.Errorf("%w; this site is being served already", err)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; name another address with --listen", err)
	}
	return listener, nil
}

// run serves the site until ctx ends, and calls ready once it answers. It closes the listener.
// Running downloads get some time to finish, unless it was Ctrl-C that ended ctx.
func run(ctx context.Context, s *site.Site, listener net.Listener, out *ui.Log, ready func()) error {
	defer listener.Close()
	handler := New(ctx, s, out)
	server := handler.httpServer()
	limited := limitedListener{Listener: listener, log: &handler.connectionLog}
	if !s.PlainHTTP() {
		keeper := &certificateKeeper{server: handler, now: time.Now}
		if _, err := keeper.get(nil); err != nil {
			return err
		}
		limited.config = &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: keeper.get}
	}
	unmark := s.Probe().MarkServing(listener.Addr())
	defer unmark()
	handler.saveMisses(handler.misses.Save)
	defer handler.saveMisses(handler.misses.Save)

	go handler.saveMissesRegularly(ctx)
	go handler.scrubRegularly(ctx)
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(limited) }()
	out.Printf("serving %s, listening on %s", strings.Join(s.URLs(), ", "), listener.Addr())
	ready()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	if errors.Is(context.Cause(ctx), process.ErrCtrlC) {
		go server.Close() // Closing TLS would wait for seconds for a client that does not read.
		return nil
	}
	out.Printf("stopping; running downloads have %s to finish", stopTimeout)
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	if err := server.Shutdown(grace); err != nil {
		out.Warnf("cutting the downloads that still run after %s", stopTimeout)
	}
	return server.Close()
}

// httpServer has no write timeout, which would cut a slow download. The read timeout ends with the
// request. Without ALPN it speaks HTTP/1.1, which is the cheaper for large files.
func (s *Server) httpServer() *http.Server {
	open := newConnections(func(client string) {
		s.metrics.refusedConnections.Inc()
		s.connectionLog.warnf("refused a connection from %s, as too many are open", client)
	})
	return &http.Server{
		Handler: open.markBusy(s), ConnState: open.track, ConnContext: withConn,
		ErrorLog: log.New(&s.connectionLog, "", 0), DisableGeneralOptionsHandler: true,
		MaxHeaderBytes: maxHeaderBytes, ReadTimeout: requestTimeout, IdleTimeout: idleTimeout,
	}
}
