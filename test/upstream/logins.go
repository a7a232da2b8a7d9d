package upstream

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
)

// passes hands out numbers that each open a door a few times.
type passes struct {
	mu   sync.Mutex
	left []int
}

func (p *passes) issue(uses int) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.left = append(p.left, uses)
	return len(p.left) - 1
}

func (p *passes) use(pass string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	n, err := strconv.Atoi(pass)
	if err != nil || n < 0 || n >= len(p.left) {
		return false
	}
	p.left[n]--
	return p.left[n] >= 0
}

// Tokens makes the registry ask for bearer tokens, from /token, that expire after some requests.
func Tokens(uses int) Fault {
	var tokens passes
	return func(w http.ResponseWriter, r *http.Request, next http.HandlerFunc) {
		switch {
		case r.URL.Path == "/token":
			fmt.Fprintf(w, `{"token": "%d"}`, tokens.issue(uses))
		case !strings.HasPrefix(r.URL.Path, "/v2/") || tokens.use(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")):
			next(w, r)
		default:
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="http://%s/token",service="upstream"`, r.Host))
			w.WriteHeader(http.StatusUnauthorized)
		}
	}
}

// CDN is a second server, which has the first one's content behind signed URLs.
type CDN struct {
	// URL is where redirects lead.
	URL string

	server     *httptest.Server
	signatures passes
}

// StartCDN returns a running CDN, whose requests meet these faults before their signature is checked.
func (s *Server) StartCDN(faults ...Fault) *CDN {
	c := &CDN{}
	c.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		All(faults...)(counter{w, &s.sent}, r, func(w http.ResponseWriter, r *http.Request) {
			if c.signatures.use(r.URL.Query().Get("signature")) {
				s.serve(w, r)
			} else {
				w.WriteHeader(http.StatusForbidden)
			}
		})
	}))
	c.URL = c.server.URL
	return c
}

// Close stops the CDN.
func (c *CDN) Close() { c.server.Close() }

// Redirect sends a request to the CDN, with a signature that is good for some requests.
func (c *CDN) Redirect(uses int) Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
		w.Header().Set("Location", fmt.Sprintf("%s%s?signature=%d", c.URL, r.URL.Path, c.signatures.issue(uses)))
		w.WriteHeader(http.StatusTemporaryRedirect)
	}
}
