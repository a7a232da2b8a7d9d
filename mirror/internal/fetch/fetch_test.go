package fetch

import (
	"bytes"
	"crypto/sha512"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/store"
)

var content = bytes.Repeat([]byte("0123456789"), 10_000)

// serve returns a client and a URL. The handler is told which request it has, from 1.
func serve(t *testing.T, handle func(n int, w http.ResponseWriter, r *http.Request)) (*Client, string) {
	var count atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(int(count.Add(1)), w, r) }))
	t.Cleanup(server.Close)
	client, err := New(store.New(t.TempDir()), nil, nil)
	require.NoError(t, err)
	return client, server.URL + "/a.bin"
}

func send(w http.ResponseWriter, r *http.Request, etag string) {
	w.Header().Set("ETag", `"`+etag+`"`)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}

func TestSHA512IsCheckedAndThenCached(t *testing.T) {
	client, url := serve(t, func(n int, w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, 1, n, "even refused bytes are downloaded once")
		send(w, r, "1")
	})
	right := fmt.Sprintf("sha512:%x", sha512.Sum512(content))
	_, err := client.File(t.Context(), url, "sha512:"+strings.Repeat("0", 128))
	assert.ErrorIs(t, err, fault.Mismatch)
	assert.ErrorContains(t, err, right)
	blob, err := client.File(t.Context(), url, right)
	require.NoError(t, err)
	assert.Equal(t, store.Describe(content), blob)
}

func TestALoginDoesNotFollowARedirectToPlainHTTP(t *testing.T) {
	netrc := filepath.Join(t.TempDir(), "netrc")
	require.NoError(t, os.WriteFile(netrc, []byte("machine 127.0.0.1 login me password hunter2"), 0o600))
	t.Setenv("NETRC", netrc)
	client, plain := serve(t, func(_ int, w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("Authorization"))
		send(w, r, "1")
	})
	secure := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.NotEmpty(t, r.Header.Get("Authorization"))
		http.Redirect(w, r, plain, http.StatusFound)
	}))
	defer secure.Close()
	client.network.plain.TLSClientConfig.RootCAs.AddCert(secure.Certificate())
	_, err := client.File(t.Context(), secure.URL, "")
	require.NoError(t, err)
}

func TestALoginDoesNotFollowARedirectToAnotherHost(t *testing.T) {
	netrc := filepath.Join(t.TempDir(), "netrc")
	require.NoError(t, os.WriteFile(netrc, []byte("machine 127.0.0.1\n# the mirror\nlogin me password \"hunter 2\"\ndefault login any password other\n"), 0o600))
	t.Setenv("NETRC", netrc)
	client, url := serve(t, func(n int, w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		assert.Equal(t, map[int]string{1: "hunter 2"}[n], password)
		if n == 1 {
			http.Redirect(w, r, "http://"+strings.Replace(r.Host, "127.0.0.1", "localhost", 1)+"/?signature=hunter2", http.StatusFound)
			return
		}
		http.NotFound(w, r)
	})
	_, err := client.File(t.Context(), url, "")
	require.ErrorIs(t, err, ErrNotFound)
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestTheLongestUpstreamWins(t *testing.T) {
	client := &Client{upstreams: map[string]string{
		"https://github.com/": "http://a/gh/", "https://github.com/etcd-io": "http://b", "docker.io": "c:5000/hub", "github.com": "http://d",
	}}
	for url, want := range map[string]string{
		"https://github.com/x/y":          "http://a/gh/x/y",
		"http://github.com/x":             "http://d/x",
		"https://github.com/etcd-io/etcd": "http://b/etcd",
		"https://github.com/etcd-iot":     "http://a/gh/etcd-iot",
		"https://github.community/x":      "https://github.community/x",
		"https://docker.io/library/nginx": "https://c:5000/hub/library/nginx",
	} {
		assert.Equal(t, want, client.Locate(url))
	}
}
