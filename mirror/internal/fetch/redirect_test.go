package fetch_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/upstream"
)

// anonymous fails the test if a request says who sent it, or from where.
func anonymous(t *testing.T) upstream.Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.HandlerFunc) {
		assert.Empty(t, r.Header.Get("Authorization"))
		assert.Empty(t, r.Header.Get("Referer"))
		next(w, r)
	}
}

func loggedIn(t *testing.T) upstream.Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.HandlerFunc) {
		assert.NotEmpty(t, r.Header.Get("Authorization"))
		next(w, r)
	}
}

func TestARedirectTakesNoCredentialAndIsAskedForAgainWhenItExpires(t *testing.T) {
	t.Parallel()
	up := startUpstream(t)
	for _, s := range everything {
		for _, host := range []string{"localhost", "127.0.0.1"} {
			t.Run(s.name+" to "+host, func(t *testing.T) {
				w := newWorld(t, up, strings.Replace(up.URL, "://", "://me:hunter2@", 1), s)
				cdn := up.StartCDN(anonymous(t), upstream.Cut(size/4))
				defer cdn.Close()
				cdn.URL = strings.Replace(cdn.URL, "127.0.0.1", host, 1)
				// The second signature has run out by the time that it is used.
				up.Inject(upstream.Tokens(2), upstream.On(s.path, loggedIn(t), upstream.Script(upstream.None, cdn.Redirect(0)), cdn.Redirect(1)))
				w.expectCheaply()
			})
		}
	}
}

func TestATokenInAHeaderStaysWithItsServer(t *testing.T) {
	t.Parallel()
	up := startUpstream(t)
	w, cdn := newWorld(t, up, up.URL, looseFile), up.StartCDN(anonymous(t))
	defer cdn.Close()
	w.inject(loggedIn(t), cdn.Redirect(1))
	_, err := w.client.FileWith(t.Context(), fileURL, http.Header{"Authorization": {"Token hunter2"}}, "")
	require.NoError(t, err)
}

func TestASignatureIsNeverShown(t *testing.T) {
	t.Parallel()
	up := startUpstream(t)
	cdn := up.StartCDN()
	defer cdn.Close()
	for _, s := range everything {
		w := newWorld(t, up, up.URL, s)
		w.inject(cdn.Redirect(0))
		err := w.failure()
		assert.ErrorContains(t, err, "403")
		assert.NotContains(t, err.Error(), "signature")
	}
}

func TestARegistryCannotRedirectToAPrivateAddress(t *testing.T) {
	t.Parallel()
	up := startUpstream(t)
	w, cdn := newWorld(t, up, strings.Replace(up.URL, "127.0.0.1", "localhost", 1), layer), up.StartCDN()
	defer cdn.Close()
	w.inject(cdn.Redirect(1))
	assert.ErrorContains(t, w.failure(), "redirects to the private address 127.0.0.1")
	assert.Zero(t, up.TakeSent())
}
