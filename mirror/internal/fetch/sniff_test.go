package fetch

import (
	"bytes"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/progress"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/test/upstream"
)

func TestAnArchiveBehindARedirectKeepsItsGzip(t *testing.T) {
	archive := upstream.Gzip(content)
	client, url := serve(t, func(n int, w http.ResponseWriter, r *http.Request) {
		if n == 1 {
			http.Redirect(w, r, "/tool.tar.gz", http.StatusFound)
			return
		}
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(archive)
	})
	blob, err := client.File(t.Context(), url+"/latest", "")
	require.NoError(t, err)
	assert.Equal(t, store.Describe(archive), blob)
}

func TestWhatIsNotTheFileIsNotLocked(t *testing.T) {
	for _, c := range []struct{ suffix, encoding, body, want string }{
		{"", "deflate", "x\x9c", "Content-Encoding deflate"},
		{".htmx.js", "", "<html>Log in", "web page"},
		{"", "", "<!-- proxy -->\n<html>Log in", "web page"},
	} {
		client, url := serve(t, func(_ int, w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/octet-stream")
			w.Header().Set("Content-Encoding", c.encoding)
			fmt.Fprint(w, c.body)
		})
		_, err := client.File(t.Context(), url+c.suffix, "")
		assert.ErrorContains(t, err, c.want, c.body)
	}
}

func TestAFileWithNoLengthAndNoChecksumIsWarnedOf(t *testing.T) {
	client, url := serve(t, func(_ int, w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Transfer-Encoding", "identity")
		_, _ = w.Write(content)
	})
	var log bytes.Buffer
	client.Log = progress.New(&log)
	_, err := client.File(t.Context(), url, "")
	require.NoError(t, err)
	assert.Contains(t, log.String(), "a cut would go unnoticed")
}

func TestAMalformedRedirectShowsNoSignature(t *testing.T) {
	client, url := serve(t, func(_ int, w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "http://127.0.0.1:1/%zz?X-Amz-Signature=hunter2")
		w.WriteHeader(http.StatusFound)
	})
	_, err := client.File(t.Context(), url, "")
	require.Error(t, err)
	assert.NotContains(t, err.Error(), "hunter2")
}
