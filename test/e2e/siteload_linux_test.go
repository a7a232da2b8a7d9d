package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/bundletest"
	"github.com/spraycan/spraycan/test/flood"
	"github.com/spraycan/spraycan/test/harness"
)

// loadedSite is a served site whose process a test can measure.
type loadedSite struct {
	*harness.User
	flood.Site
	server *exec.Cmd
}

func newLoadedSite(t *testing.T) *loadedSite {
	u := harness.New(t)
	b := bundletest.New(t, bundletest.Spec{Images: []bundletest.Image{{Ref: "nginx:1"}}})
	address := u.FreeAddress()
	u.Run("install", b.Path, "--pub", b.Pub, "--address", address, "--no-start")
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(u.Read("site/ca.crt")))
	s := &loadedSite{u, flood.Site{Address: address, TLS: &tls.Config{RootCAs: roots}}, u.Command(u.Binary, "serve")}
	u.Start(s.server, "serve.log")
	require.Eventually(t, func() bool { return strings.Contains(u.Read("serve.log"), "listening on") }, time.Minute, 20*time.Millisecond)
	return s
}

func (s *loadedSite) peakMemory() float64 {
	peak, err := flood.PeakMemory(s.server.Process.Pid)
	require.NoError(s.T, err)
	s.T.Logf("the server's peak is %.0f MB", peak/1e6)
	return peak
}

func TestClientsThatNeverReadCostTheServerLittleMemory(t *testing.T) {
	t.Parallel()
	s := newLoadedSite(t)
	require.NoError(t, s.Misses(1000, 50))
	require.Equal(t, 1000, strings.Count(s.Run("status", "--misses").Stdout, "example.org"))
	for _, path := range []string{"/", "/metrics", "/v2/_catalog?n=1000", "/v2/library/nginx/tags/list?n=2000000000"} {
		clients := 20
		if path == "/" {
			clients = 200
		}
		hangUp, err := s.Stall(path, clients)
		t.Cleanup(hangUp)
		require.NoError(t, err, path)
	}
	assert.Less(t, s.peakMemory(), 100e6)
}

func TestAFloodOfMissesWritesLittleAndDisplacesNoOtherNodes(t *testing.T) {
	t.Parallel()
	s := newLoadedSite(t)
	earlier := s.Client("127.0.0.2")
	require.NoError(t, s.Miss(earlier, "/files/example.org/earlier"))
	require.NoError(t, s.Miss(s.Client("127.0.0.1"), "/files/example.org/earlier"))
	require.NoError(t, s.Misses(4000, 50))
	require.NoError(t, s.Miss(s.Client("127.0.0.3"), "/files/example.org/later"))

	response, err := earlier.Get("https://" + s.Address + "/")
	require.NoError(t, err)
	defer response.Body.Close()
	var page strings.Builder
	require.NoError(t, response.Write(&page))
	misses := s.Run("status", "--misses").Stdout
	for _, url := range []string{"https://example.org/earlier", "https://example.org/later"} {
		assert.True(t, strings.Contains(misses, url), "status has %s", url)
		assert.True(t, strings.Contains(page.String(), url), "the page has %s", url)
	}
	written, err := flood.BytesWritten(s.server.Process.Pid)
	require.NoError(t, err)
	assert.Less(t, written, 8e6)
	assert.Less(t, len(s.Read("serve.log")), 200_000)
}

func TestSilentConnectionsAreBoundedAndKeepNoOtherNodeOut(t *testing.T) {
	t.Parallel()
	s := newLoadedSite(t)
	for range 1500 {
		conn, err := net.Dial("tcp", s.Address)
		require.NoError(t, err)
		defer conn.Close()
	}
	require.NoError(t, s.Miss(s.Client("127.0.0.2"), "/files/example.org/absent"))
	open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", s.server.Process.Pid))
	require.NoError(t, err)
	assert.Less(t, len(open), 1100)
	assert.Less(t, strings.Count(s.Read("serve.log"), "\n"), 150)
}

func TestUnfinishedRequestsWithCountlessHeadersCostLittleMemory(t *testing.T) {
	t.Parallel()
	s := newLoadedSite(t)
	request := []byte("GET / HTTP/1.1\r\n")
	for i := 0; len(request) < 32_000; i++ {
		request = fmt.Appendf(request, "%x:\n", i)
	}
	for range 200 {
		conn, err := tls.Dial("tcp", s.Address, s.TLS)
		require.NoError(t, err)
		defer conn.Close()
		_, _ = conn.Write(request) // The server may hang up first.
	}
	require.NoError(t, s.Miss(s.Client("127.0.0.2"), "/files/example.org/absent"))
	assert.Less(t, s.peakMemory(), 100e6)
}

func TestARequestWithCountlessHeadersOrRangesIsRefused(t *testing.T) {
	t.Parallel()
	s := newLoadedSite(t)
	for _, header := range []http.Header{{"X": make([]string, 200)}, {"Range": {"bytes=0-0" + strings.Repeat(",0-0", 2000)}}} {
		request, err := http.NewRequest(http.MethodGet, "https://"+s.Address+"/ca.crt", nil)
		require.NoError(t, err)
		request.Header = header
		response, err := s.Client("127.0.0.1").Do(request)
		require.NoError(t, err)
		response.Body.Close()
		assert.Equal(t, http.StatusBadRequest, response.StatusCode)
	}
}
