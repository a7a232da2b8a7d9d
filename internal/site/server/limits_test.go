package server

import (
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/bundletest"
	"github.com/spraycan/spraycan/test/loopback"
)

func TestOnlyADownloadMayTakeItsTime(t *testing.T) {
	t.Parallel()
	content := strings.Repeat("0123456789", 20_000)
	h := serve(t, bundletest.Spec{Files: map[string]string{"https://example.org/big": content}}).handler()
	synctest.Test(t, func(t *testing.T) {
		listener, server := make(loopback.Pipes), h.httpServer()
		go func() { _ = server.Serve(listener) }()
		defer server.Close()
		send := func(request string) *bufio.Reader {
			client := listener.Dial()
			go func() { _, _ = io.WriteString(client, request) }()
			return bufio.NewReader(client)
		}
		untilClosed := func(conn io.Reader) time.Duration {
			began := time.Now()
			_, _ = io.Copy(io.Discard, conn)
			return time.Since(began)
		}
		const request = "GET /files/example.org/big HTTP/1.1\r\nHost: site\r\n"
		assert.Equal(t, 30*time.Second, untilClosed(send(request)), "a request that never ends")

		conn := send(request + "\r\n")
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

func TestOnlyAWaitingConnectionIsClosedForAnother(t *testing.T) {
	t.Parallel()
	content := strings.Repeat("0123456789", 20_000)
	h := serve(t, bundletest.Spec{Files: map[string]string{"https://example.org/big": content}}).handler()
	synctest.Test(t, func(t *testing.T) {
		listener := make(loopback.Pipes)
		server := h.httpServer()
		go func() { _ = server.Serve(listener) }()
		defer server.Close()
		ask := func(path string) (*http.Response, error) {
			client := listener.Dial()
			// Two requests travel together, as apt sends them.
			const rest = " HTTP/1.1\r\nHost: site\r\n\r\n"
			go func() { _, _ = io.WriteString(client, "HEAD /healthz"+rest+"GET "+path+rest) }()
			answers := bufio.NewReader(client)
			first, err := http.ReadResponse(answers, &http.Request{Method: http.MethodHead})
			if err != nil {
				return nil, err
			}
			first.Body.Close()
			return http.ReadResponse(answers, nil)
		}
		var stalled []io.Reader
		for range connectionQuotas[0].perClient - 1 {
			response, err := ask("/files/example.org/big")
			require.NoError(t, err)
			defer response.Body.Close()
			stalled = append(stalled, response.Body)
		}
		silent := listener.Dial()
		_, err := ask("/healthz") //nolint:bodyclose // There is no answer.
		require.Error(t, err, "a new connection has some time to ask")

		time.Sleep(2 * handshakeGrace)
		response, err := ask("/healthz")
		require.NoError(t, err)
		defer response.Body.Close()
		_, err = silent.Write([]byte("G"))
		require.ErrorIs(t, err, io.ErrClosedPipe)

		time.Sleep(time.Hour)
		for _, body := range stalled {
			size, err := io.Copy(io.Discard, body)
			require.NoError(t, err)
			require.EqualValues(t, len(content), size)
		}
	})
}

func TestAPageThatIsNotReadIsGivenUp(t *testing.T) {
	t.Parallel()
	h := serve(t, repositories()).handler()
	synctest.Test(t, func(t *testing.T) {
		listener := make(loopback.Pipes)
		server := h.httpServer()
		go func() { _ = server.Serve(listener) }()
		defer server.Close()
		for _, path := range []string{"/", "/metrics"} {
			client := listener.Dial()
			_, err := io.WriteString(client, "GET "+path+" HTTP/1.1\r\nHost: site\r\n\r\n")
			require.NoError(t, err)
			time.Sleep(time.Minute)
			_, err = client.Read(make([]byte, 1))
			assert.ErrorIs(t, err, io.EOF, path)
		}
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
