package fetch

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/gap"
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

func TestAFileWithNoLengthIsAGapUnlessItsFormatShowsItsEnd(t *testing.T) {
	for body, isGap := range map[string]bool{"#!/bin/sh": true, string(upstream.TarGzip(content)): false} {
		client, url := serve(t, func(_ int, w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Transfer-Encoding", "identity")
			w.Header().Set("ETag", `"1"`)
			if r.Header.Get("If-None-Match") != "" {
				w.WriteHeader(http.StatusNotModified)
				return
			}
			fmt.Fprint(w, body)
		})
		client.Gaps = &gap.Collector{}
		for range 2 {
			_, err := client.File(t.Context(), url, "")
			require.NoError(t, err)
			assert.Equal(t, isGap, client.Gaps.Take().Has("no-length:"+url))
		}
	}
}

func TestABadAnswerThatAnOlderVersionCachedIsFetchedAgain(t *testing.T) {
	client, url := serve(t, func(_ int, w http.ResponseWriter, r *http.Request) { send(w, r, "1") })
	bad, err := client.Cache.PutBytes([]byte(`{"error": "try later"}`))
	require.NoError(t, err)
	require.NoError(t, client.Cache.RememberVersion("download "+url, bad, `"1"`))
	blob, err := client.File(t.Context(), url, "")
	require.NoError(t, err)
	assert.Equal(t, store.Describe(content), blob)
	assert.False(t, client.Cache.Has(bad))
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
