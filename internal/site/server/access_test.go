package server

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/ui"
)

var nodes = secret.Login{User: "nodes", Password: `hunter2 "{{ it's }}" @:/ü`}

// handled is a second handler of a served site, whose log a test can read.
type handled struct {
	*Server
	log *strings.Builder
}

func (s *served) handler() handled {
	log := &strings.Builder{}
	return handled{New(s.t.Context(), s.site, ui.NewLog(log)), log}
}

func (h handled) answer(as secret.Login, path string) *httptest.ResponseRecorder {
	request, response := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	if as.User != "" {
		request.SetBasicAuth(as.User, as.Password)
	}
	h.ServeHTTP(response, request)
	return response
}

func TestLoginsTakeEffectAtOnce(t *testing.T) {
	t.Parallel()
	s := serve(t, repositories(), images(2, "two"))
	h := s.handler()
	require.NoError(t, s.reopen().AddAccount(nodes, false))
	for _, path := range []string{
		"/", "/metrics", "/v2/", "/v2/_catalog", "/v2/library/nginx/manifests/1", "/files/example.org/tool",
		"//files/example.org/tool", "/healthz/../files/example.org/tool", "/bundles/prod/1/apt/debian-12/InRelease",
	} {
		refused := s.get(path)
		assert.Equal(t, http.StatusUnauthorized, refused.code, path)
		assert.Equal(t, `Basic realm="spraycan"`, refused.header.Get("WWW-Authenticate"))
		assert.Equal(t, http.StatusOK, h.answer(nodes, "https://site"+path).Code, path)
	}
	for _, wrong := range []secret.Login{{User: "nodes"}, {User: "nodes", Password: "hunter2"}, {User: "hunter2"}, {User: "other", Password: nodes.Password}} {
		assert.Equal(t, http.StatusUnauthorized, h.answer(wrong, "/files/example.org/absent").Code)
	}
	assert.Empty(t, s.missed(), "strangers cause no misses")
	assert.Equal(t, 1, strings.Count(h.log.String(), "refused a wrong login"))
	assert.Equal(t, http.StatusNotFound, h.answer(nodes, "/files/example.org/absent").Code)
	assert.NotContains(t, h.log.String(), "hunter2")
	assert.Equal(t, http.StatusOK, s.get("/healthz").code)
	assert.Equal(t, http.StatusOK, s.get("/ca.crt").code)

	// Two logins overlap while nodes move from one to the other, and an install keeps both.
	next := secret.Login{User: "next", Password: "hunter2-again"}
	assert.ErrorIs(t, s.reopen().RemoveAccount("nodes"), fault.Usage)
	assert.ErrorIs(t, s.reopen().AddAccount(nodes, false), fault.Usage)
	require.NoError(t, s.reopen().AddAccount(next, true))
	s.install(repositories())
	assert.Equal(t, "next", s.site.NodesAccount())
	assert.Equal(t, http.StatusOK, h.answer(nodes, "/").Code)
	require.NoError(t, s.reopen().RemoveAccount("nodes"))
	assert.Equal(t, http.StatusUnauthorized, h.answer(nodes, "/").Code)
	assert.Equal(t, http.StatusOK, h.answer(next, "/").Code)
	assert.Equal(t, map[string]fs.FileMode{s.site.LoginFile("next"): 0o640}, filesWith(t, s.dir, "hunter2"))

	require.NoError(t, s.reopen().RemoveAccounts())
	assert.Equal(t, http.StatusOK, s.get("/").code)
	assert.Empty(t, filesWith(t, s.dir, "hunter2"))
}

func filesWith(t *testing.T, dir, secret string) map[string]fs.FileMode {
	found := map[string]fs.FileMode{}
	require.NoError(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), secret) {
			found[path] = info.Mode()
		}
		return err
	}))
	return found
}

func TestLostLoginsCloseTheSiteUntilTheyAreMended(t *testing.T) {
	t.Parallel()
	s := serve(t, repositories())
	require.NoError(t, s.reopen().AddAccount(nodes, false))
	require.NoError(t, os.Remove(filepath.Join(s.dir, "tls/logins.json")))
	h := s.handler()
	assert.Equal(t, http.StatusUnauthorized, h.answer(secret.Login{}, "/").Code)
	assert.Equal(t, http.StatusUnauthorized, h.answer(nodes, "/").Code)
	assert.Contains(t, h.log.String(), "refusing every login")
	require.NoError(t, s.reopen().AddAccount(secret.Login{User: "other", Password: "long enough"}, false))
	assert.Equal(t, http.StatusOK, h.answer(nodes, "/").Code)
}

func BenchmarkLogin(b *testing.B) {
	request := httptest.NewRequest(http.MethodGet, "/", nil)
	request.SetBasicAuth(nodes.User, nodes.Password)
	for now := (&snapshot{closed: true}); b.Loop(); {
		now.admits(request)
	}
}

func (s *served) reopen() *site.Site {
	opened, err := site.Open(s.dir)
	require.NoError(s.t, err)
	return opened
}
