package server

import (
	"net/http"
	"time"

	"github.com/spraycan/spraycan/internal/layout"
)

const (
	refusalLogInterval = time.Minute
	// unauthorized is an error as a registry words it.
	unauthorized = `{"errors":[{"code":"UNAUTHORIZED","message":"this site asks for a login; see spraycan access"}]}` +
		"\n"
)

// needsLogin reports whether a closed site asks for a login at a path. It does not at /healthz, at /ca.crt,
// and at paths that serve nothing. containerd's last resort is one of those, and it cannot log in there.
func needsLogin(name string) bool {
	switch "/" + layout.TopDir(name) {
	case layout.StatusPagePath, layout.MetricsPath, layout.RegistryRoot, "/" + layout.FilesDir, "/" + layout.BundlesDir:
		return true
	}
	return false
}

func (snap *snapshot) admits(r *http.Request) bool {
	if !snap.closed {
		return true
	}
	user, password, given := r.BasicAuth()
	return given && snap.passwords.Accept(user, password)
}

// refuse asks for a login. It logs neither part of a wrong one, as people type passwords in the place of names.
func (s *Server) refuse(w http.ResponseWriter, r *http.Request) {
	// Many clients log in only once they are asked to.
	if _, _, given := r.BasicAuth(); given {
		s.logWrongLogin(r.RemoteAddr)
	}
	w.Header().Set("WWW-Authenticate", `Basic realm="spraycan"`)
	w.Header().Set("Docker-Distribution-API-Version", "registry/2.0")
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusUnauthorized)
	_, _ = w.Write([]byte(unauthorized))
}

// logWrongLogin writes at most one line in each refusalLogInterval.
func (s *Server) logWrongLogin(client string) {
	last := s.lastRefusal.Load()
	if time.Since(time.Unix(last, 0)) <= refusalLogInterval {
		return
	}
	isFirst := s.lastRefusal.CompareAndSwap(last, time.Now().Unix())
	if isFirst {
		s.log.Warnf("refused a wrong login from %s; any more within a minute are only counted in /metrics", client)
	}
}
