package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

// upstream is a file server and registry on loopback. It uses sendfile, to leave the cores to its clients.
type upstream struct {
	*httptest.Server
	blobs sync.Map // of *blob, by path
	// link, if set, limits all answers together.
	link atomic.Pointer[link]
}

func startUpstream() *upstream {
	u := &upstream{}
	u.Server = httptest.NewServer(u)
	return u
}

func (u *upstream) address() string { return u.Listener.Addr().String() }

func (u *upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	found, ok := u.blobs.Load(r.URL.Path)
	if !ok {
		if r.URL.Path != "/v2/" {
			http.NotFound(w, r)
		}
		return
	}
	b, mediaType := found.(*blob), "application/octet-stream"
	if strings.Contains(r.URL.Path, "/manifests/") {
		mediaType = oci.MediaTypeImageManifest
	}
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("Content-Length", strconv.FormatInt(b.Size, 10))
	w.Header().Set("Docker-Content-Digest", b.Digest)
	if r.Method != http.MethodGet {
		return
	}
	var body io.Writer = w
	if link := u.link.Load(); link != nil {
		body = linkWriter{link, w}
	}
	_ = b.writeTo(body) // the client notices
}
