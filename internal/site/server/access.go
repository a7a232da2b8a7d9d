package server

import (
	"net/http"
	"strings"
	"time"
)

const refusalLogInterval = time.Minute

// isGuarded leaves out /healthz, /ca.crt, and paths that serve nothing. containerd's last resort
// is one of those, as it cannot be given a login there.
func isGuarded(name string) bool {
	first, _, _ := strings.Cut(name[1:], "/")
	switch first {
	case "", "v2", "files", "bundles", "metrics":
		return true
	}
	return false
}

func (now *snapshot) admits(r *http.Request) bool {
	if !now.closed {
		return true
	}
	user, password, given := r.BasicAuth()
	return given && now.gate.Admits(user, password)
}

// refuse logs neither part of the login, as people type passwords in the place of names.
func (s *Server) refuse(w http.ResponseWriter, r *http.Request) {
	// Many clients log in only once they are asked to.
	if _, _, given := r.BasicAuth(); given {
		if last, now := s.lastRefusal.Load(), time.Now(); now.Sub(time.Unix(last, 0)) > refusalLogInterval && s.lastRefusal.CompareAndSwap(last, now.Unix()) {
			s.log.Warnf("refused a wrong login from %s; any more within a minute are only counted in /metrics", r.RemoteAddr)
		}
	}
	w.Header().Set("WWW-Authenticate", `Basic realm="spraycan"`)
	w.Header().Set("Docker-Distribution-API-Version", "registry/2.0")
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusUnauthorized)
	_, _ = w.Write([]byte(`{"errors":[{"code":"UNAUTHORIZED","message":"this site asks for a login; see spraycan access"}]}` + "\n"))
}
