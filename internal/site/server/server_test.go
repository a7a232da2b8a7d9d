package server

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/test/bundletest"
	"github.com/spraycan/spraycan/test/need"
)

// served is a site on loopback, over TLS.
type served struct {
	t            *testing.T
	dir, address string
	site         *site.Site
	client       *http.Client
	stop         func()
}

func serve(t *testing.T, specs ...bundletest.Spec) *served {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	s := &served{t: t, dir: t.TempDir(), address: listener.Addr().String()}
	for _, spec := range specs {
		s.install(spec)
	}
	ca, err := s.site.CA()
	require.NoError(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	s.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}

	ctx, cancel := context.WithCancel(t.Context())
	done, ready, opened := make(chan error), make(chan struct{}), s.site
	go func() { done <- run(ctx, opened, listener, nil, func() { close(ready) }) }()
	select { // Run reads the site as it starts, and tests go on to change it.
	case <-ready:
	case err := <-done:
		require.FailNow(t, "the server did not start", err)
	}
	s.stop = sync.OnceFunc(func() {
		s.client.CloseIdleConnections()
		cancel()
		assert.NoError(t, <-done)
	})
	t.Cleanup(s.stop)
	return s
}

func (s *served) install(spec bundletest.Spec, moreAddresses ...string) {
	b := bundletest.New(s.t, spec)
	var err error
	s.site, err = site.Install(s.t.Context(), s.dir, b.Reader(), site.InstallOptions{Pub: b.Pub, Addresses: append([]string{s.address}, moreAddresses...)})
	require.NoError(s.t, err)
}

type answer struct {
	code   int
	header http.Header
	body   string
}

func (s *served) ask(method, path string) answer {
	request, err := http.NewRequest(method, s.site.URL()+path, nil)
	require.NoError(s.t, err)
	response, err := s.client.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return answer{response.StatusCode, response.Header, string(body)}
}

func (s *served) get(path string) answer { return s.ask(http.MethodGet, path) }

func (s *served) tool(name string, args ...string) (string, error) {
	command := exec.Command(need.Tool(s.t, name), args...)
	command.Env = append(os.Environ(), "NO_PROXY=*", "no_proxy=*", "HOME="+s.t.TempDir())
	out, err := command.CombinedOutput()
	return string(out), err
}

func (s *served) mustRun(name string, args ...string) string {
	out, err := s.tool(name, args...)
	require.NoError(s.t, err, out)
	return out
}

func (s *served) missed() []string {
	misses, err := s.site.Misses(time.Time{})
	require.NoError(s.t, err)
	var described []string
	for _, miss := range misses {
		described = append(described, miss.Describe())
	}
	return described
}

func repositories() bundletest.Spec {
	return bundletest.Spec{
		Files: map[string]string{
			"https://example.org/tool": "0123456789", "http://example.org:81/a%20b+c?v=1": "spaced", "https://example.org/x.html": "<script>",
		},
		Paths: map[string]string{"apt/debian-12/InRelease": "signed", "pypi/simple/jinja2/index.html": "<a>", "rpm/rocky-9/repodata/primary.xml.gz": "gz"},
	}
}

func TestFilesAndRepositories(t *testing.T) {
	s := serve(t, repositories())
	for path, want := range map[string][2]string{
		"/files/example.org/tool":                             {"0123456789", binaryType},
		"/files//example.org/./tool":                          {"0123456789", binaryType},
		"/files/example.org:81/a%20b%2Bc?v=1":                 {"spaced", binaryType},
		"/bundles/prod/1/files/example.org/x.html":            {"<script>", binaryType},
		"/bundles/prod/1/apt/debian-12/./InRelease":           {"signed", binaryType},
		"/bundles/prod/1/pypi/simple/jinja2/":                 {"<a>", "text/html; charset=utf-8"},
		"/bundles/prod/1/pypi/simple/jinja2":                  {"<a>", "text/html; charset=utf-8"},
		"/bundles/prod/1/rpm/rocky-9/repodata/primary.xml.gz": {"gz", "application/gzip"},
	} {
		got := s.get(path)
		assert.Equal(t, want, [2]string{got.body, got.header.Get("Content-Type")}, path)
	}
	assert.Equal(t, "10", s.ask(http.MethodHead, "/files/example.org/tool").header.Get("Content-Length"))
	assert.Equal(t, "ok\n", s.get("/healthz").body)
	assert.Contains(t, s.get("/ca.crt").body, "BEGIN CERTIFICATE")
	assert.Contains(t, s.get("/metrics").body, "spraycan_bundles 1\n")
	assert.Empty(t, s.missed())
	for _, path := range []string{"/ca.key", "/site.json", "/files/../ca.key", "/bundles/prod/1/%2e%2e/%2e%2e/%2e%2e/tls/server.pem"} {
		assert.Equal(t, http.StatusNotFound, s.get(path).code, path)
	}
}

func TestCurlAndStrictPythonAcceptTheSite(t *testing.T) {
	s := serve(t, repositories())
	url, ca := s.site.URL()+"/files/example.org/tool", s.site.CAFile()
	assert.Equal(t, "3456789", s.mustRun("curl", "-sSf", "--cacert", ca, "--range", "3-", url))
	assert.Equal(t, "431", s.mustRun("curl", "-s", "--cacert", ca, "-o", os.DevNull, "-w", "%{http_code}", "-H", "X: "+strings.Repeat("x", 60<<10), url))
	assert.Contains(t, s.mustRun("curl", "-s", "http://"+s.address), "HTTP request to an HTTPS server")
	// These are the flags that Python sets by default from 3.13.
	assert.Equal(t, "0123456789\n", s.mustRun("python3", "-c", `import ssl, sys, urllib.request
context = ssl.create_default_context(cafile=sys.argv[1])
context.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
print(urllib.request.urlopen(sys.argv[2], context=context).read().decode())`, ca, url))
}

func TestANewBundleAndAddressNeedNoRestart(t *testing.T) {
	s := serve(t, repositories())
	require.Equal(t, "0123456789", s.get("/files/example.org/tool").body)
	s.install(bundletest.Spec{Sequence: 2, Files: map[string]string{"https://example.org/tool": "moved"}}, "site.example")
	assert.Equal(t, "moved", s.get("/files/example.org/tool").body)
	assert.Equal(t, "0123456789", s.get("/bundles/prod/1/files/example.org/tool").body)
	assert.Equal(t, "<script>", s.get("/bundles/prod/2/files/example.org/x.html").body)

	s.client.CloseIdleConnections()
	s.client.Transport.(*http.Transport).TLSClientConfig.ServerName = "site.example"
	assert.Equal(t, http.StatusOK, s.get("/healthz").code)
}

func TestRoutineProbesAreNoMisses(t *testing.T) {
	s, digest := serve(t, repositories()), strings.Repeat("a", 64)
	for _, path := range []string{
		"/favicon.ico", "/v1/_ping", "/v2/a/b/manifests/sha256-" + digest + ".sig",
		"/v2/a/b/manifests/sha256-" + digest, "/v2/a/b/blobs/sha256:" + digest,
		"/bundles/prod/1/apt/debian-12/./Packages.xz", "/bundles/prod/1/apt/debian-12/./en.gz", "/bundles/prod/1/apt/debian-12/Release",
		"/bundles/prod/1/apt/debian-12/i18n/Translation-en", "/bundles/prod/1/pypi/simple/pip/", "/bundles/prod/1/rpm/rocky-9/treeinfo",
	} {
		assert.Equal(t, http.StatusNotFound, s.get(path).code, path)
	}
	// A 404 would tell the client that the site has no referrers API.
	referrers := s.get("/v2/a/b/referrers/sha256:" + digest)
	assert.Equal(t, http.StatusOK, referrers.code)
	assert.Contains(t, referrers.body, `"manifests":[]`)
	assert.Empty(t, s.missed())
}

func TestMissesLastUntilTheSiteHasThem(t *testing.T) {
	s := serve(t, repositories())
	var group sync.WaitGroup
	for _, path := range []string{
		"/files/example.org/new%20one", "/bundles/prod/1/files/example.org/new%20one", "/files/example.org/private?v=1&__token__=hunter2",
		"/files/%3Cb%3E%0A/x", "/v2/pause/manifests/3.9?ns=registry.k8s.io", "/bundles/prod/1/pypi/simple/netaddr/",
		"/bundles/prod/1/apt/ubuntu-24.04/./Release", "/bundles/prod/2/apt/key.asc", "/v2/bundles/prod/2/quay.io/a/manifests/1",
	} {
		group.Go(func() { assert.Equal(t, http.StatusNotFound, s.get(path).code, path) })
	}
	group.Wait()
	lasting := []string{`https://<b>\n/x`, "https://example.org/private?v=1&__token__=REDACTED", "/bundles/prod/1/apt/ubuntu-24.04/Release"}
	assert.ElementsMatch(t, append([]string{"https://example.org/new%20one", "registry.k8s.io/pause:3.9", "netaddr", "/bundles/prod/2"}, lasting...), s.missed())
	assert.Contains(t, s.get("/").body, "https://&lt;b&gt;")
	assert.True(t, s.site.Serving())

	s.stop()
	assert.False(t, s.site.Serving())
	s.install(bundletest.Spec{
		Sequence: 2, Files: map[string]string{"https://example.org/new%20one": "new"},
		Images: []bundletest.Image{{Ref: "registry.k8s.io/pause:3.9"}}, Paths: map[string]string{"pypi/simple/netaddr/index.html": "<a>"},
	})
	assert.ElementsMatch(t, lasting, s.missed())
}
