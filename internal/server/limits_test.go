package server

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/login"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/test/bundletest"
)

func (s *served) reopen() *site.Site {
	opened, err := site.Open(s.dir)
	require.NoError(s.t, err)
	return opened
}

// pipes is a listener in memory, on which a test's clock can run ahead.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) Close() error { close(p); return nil }

func (pipes) Addr() net.Addr { return &net.UnixAddr{} }

func (p pipes) send(request string) *bufio.Reader {
	client, server := net.Pipe()
	p <- server
	go func() { _, _ = io.WriteString(client, request) }()
	return bufio.NewReader(client)
}

func TestOnlyADownloadMayTakeItsTime(t *testing.T) {
	t.Parallel()
	content := strings.Repeat("0123456789", 20_000)
	h := serve(t, bundletest.Spec{Files: map[string]string{"https://example.org/big": content}}).handler()
	synctest.Test(t, func(t *testing.T) {
		listener, server := make(pipes), h.httpServer()
		go func() { _ = server.Serve(listener) }()
		defer server.Close()
		untilClosed := func(conn io.Reader) time.Duration {
			began := time.Now()
			_, _ = io.Copy(io.Discard, conn)
			return time.Since(began)
		}
		const request = "GET /files/example.org/big HTTP/1.1\r\nHost: site\r\n"
		assert.Equal(t, 30*time.Second, untilClosed(listener.send(request)), "a request that never ends")

		conn := listener.send(request + "\r\n")
		response, err := http.ReadResponse(conn, nil)
		require.NoError(t, err)
		defer response.Body.Close()
		var got strings.Builder
		for got.Len() < len(content) {
			time.Sleep(time.Hour)
			_, err := io.CopyN(&got, response.Body, 10_000)
			require.NoError(t, err)
		}
		assert.Equal(t, content, got.String())
		assert.Equal(t, 2*time.Minute, untilClosed(conn), "an idle connection")
	})
}

func TestNoMethodOnAnyPathWrites(t *testing.T) {
	t.Parallel()
	s := serve(t, repositories(), images(2, "two"))
	digest := s.digestOf("", "docker.io/library/nginx", "1")
	listing := func() (files []string) {
		require.NoError(t, filepath.Walk(s.dir, func(path string, info fs.FileInfo, err error) error {
			files = append(files, fmt.Sprint(path, info.Size(), info.ModTime()))
			return err
		}))
		return files
	}
	require.Equal(t, http.StatusOK, s.get("/healthz").code)
	before := listing()
	for method := range strings.FieldsSeq("PUT POST PATCH DELETE OPTIONS TRACE CONNECT MKCOL MOVE COPY PROPPATCH get") {
		for _, path := range []string{
			"/", "/healthz", "/metrics", "/ca.crt", "/other", "/files/example.org/tool", "/files/example.org/new",
			"/bundles/prod/1/apt/debian-12/InRelease", "/bundles/prod/1/files/example.org/tool", "/v2/", "/v2/_catalog",
			"/v2/library/nginx/blobs/uploads/", "/v2/library/nginx/blobs/uploads/1", "/v2/library/nginx/manifests/1",
			"/v2/library/nginx/manifests/" + digest, "/v2/library/nginx/blobs/" + digest, "/v2/bundles/prod/2/library/nginx/tags/list",
		} {
			assert.Equal(t, http.StatusMethodNotAllowed, s.ask(method, path).code, method+path)
		}
	}
	assert.Equal(t, before, listing())
}

// zarf-dev/zarf#3367: a certificate from install time ran out, and the cluster broke.
func TestARunningServerRenewsUnderTheSameCA(t *testing.T) {
	t.Parallel()
	s := serve(t, repositories())
	h, now, roots := s.handler(), time.Now(), s.client.Transport.(*http.Transport).TLSClientConfig.RootCAs
	keeper := &certificateKeeper{server: h.Server, now: func() time.Time { return now }}
	serials := map[string]bool{}
	for range 20 {
		certificate, err := keeper.get(&tls.ClientHelloInfo{})
		require.NoError(t, err)
		_, err = certificate.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: "127.0.0.1", CurrentTime: now.AddDate(0, 11, 0)})
		require.NoError(t, err)
		serials[certificate.Leaf.SerialNumber.String()], now = true, now.AddDate(0, 5, 0)
	}
	assert.Len(t, serials, 7)
	assert.NotContains(t, h.log.String(), "warning")
}

func TestYourOwnCertificateIsWarnedOfInTheLog(t *testing.T) {
	t.Parallel()
	other, b := serve(t, repositories()), bundletest.New(t, repositories())
	pair := filepath.Join(other.dir, "tls/server.pem")
	own, err := site.Install(t.Context(), t.TempDir(), b.Reader(), site.InstallOptions{
		Pub: b.Pub, Addresses: []string{other.address}, Transport: site.OwnCertificate, CertFile: pair, KeyFile: pair,
	})
	require.NoError(t, err)
	for days, warned := range map[int]bool{90: false, 30: true, -1: true} {
		h := (&served{t: t, site: own}).handler()
		keeper := &certificateKeeper{server: h.Server, now: func() time.Time { return own.OwnCertificateExpires().AddDate(0, 0, -days) }}
		_, err := keeper.get(&tls.ClientHelloInfo{})
		require.NoError(t, err)
		assert.Equal(t, warned, strings.Contains(h.log.String(), "valid only until"), days)
	}
}

func TestDamageIsNotServedUntilItIsRepaired(t *testing.T) {
	t.Parallel()
	s := serve(t, repositories(), images(2, "two"))
	h := s.handler()
	b, err := s.site.Find("prod/2")
	require.NoError(t, err)
	layer, file := b.Images["docker.io/library/nginx"].Blobs[0], store.Describe([]byte("0123456789")).Digest
	codes := func() (found []int) {
		for _, path := range []string{"/v2/library/nginx/blobs/" + layer, "/files/example.org/tool", "/healthz"} {
			found = append(found, h.answer(login.Login{}, path).Code)
		}
		return found
	}
	require.NoError(t, os.Truncate(s.site.Store().Path(layer), 4))
	assert.Equal(t, []int{500, 200, 200}, codes())

	require.NoError(t, os.WriteFile(s.site.Store().Path(file), []byte("0123456780"), 0o644))
	h.scrub(t.Context())
	assert.Equal(t, []int{500, 500, 503}, codes())
	assert.Contains(t, h.log.String(), "cannot serve https://example.org/tool")

	s.install(repositories())
	s.install(images(2, "two"))
	assert.Equal(t, []int{200, 200, 200}, codes())
}
