package image

import (
	"bytes"
	"context"
	"net"
	"net/http"
	"path"
	"slices"
	"sync/atomic"
	"time"

	"github.com/spraycan/spraycan/manifests"
)

// Relay is a registry on loopback with one pinned image's manifests and attachments. Through it another program
// sees just what will travel, and needs none of upstream's logins.
type Relay struct {
	// Reference is the image's name there.
	Reference string

	server  *http.Server
	puller  *Puller
	ref     string
	parts   []manifests.Part
	failure atomic.Pointer[error]
}

// StartRelay serves an image until Close. It fetches each blob when that is asked for.
func (p *Puller) StartRelay(ctx context.Context, image manifests.Artifact) (*Relay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &Relay{Reference: listener.Addr().String() + "/image@" + image.Digest, puller: p, ref: image.Ref}
	r.parts = slices.DeleteFunc(slices.Clone(image.Parts), func(part manifests.Part) bool { return !part.Attached })
	r.parts = append(r.parts, manifests.Part{Blob: image.Blob, MediaType: image.MediaType, Manifest: true})
	r.server = &http.Server{
		Handler: r, ReadHeaderTimeout: time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	go func() { _ = r.server.Serve(listener) }() // It ends at Close.
	return r, nil
}

// Close stops the relay, and returns why it could not serve something that the image has, if so.
func (r *Relay) Close() error {
	_ = r.server.Close()
	if failure := r.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

func (r *Relay) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if request.URL.Path == "/v2/" {
		return
	}
	dir, reference := path.Split(request.URL.Path)
	i := slices.IndexFunc(r.parts, func(p manifests.Part) bool { return p.Digest == reference || p.Tag == reference })
	// Clients find the referrers under their fallback tag.
	if i < 0 || reference == "" || path.Base(dir) == "referrers" {
		http.NotFound(w, request)
		return
	}
	content, err := r.read(request.Context(), r.parts[i])
	if err != nil {
		r.failure.Store(&err)
		http.NotFound(w, request)
		return
	}
	w.Header().Set("Content-Type", r.parts[i].MediaType)
	w.Header().Set("Docker-Content-Digest", r.parts[i].Digest)
	http.ServeContent(w, request, "", time.Time{}, bytes.NewReader(content))
}

func (r *Relay) read(ctx context.Context, part manifests.Part) ([]byte, error) {
	if err := r.puller.FetchPart(ctx, r.ref, part); err != nil {
		return nil, err
	}
	return r.puller.client.Cache.ReadAll(part.Blob)
}
