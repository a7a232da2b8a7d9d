//go:build linux

package roots

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/web"
)

// remoteImage is an image in a registry. It is pulled with the logins of `docker login`, through the user's proxy.
type remoteImage struct{ reference name.Reference }

func (r remoteImage) name() string { return r.reference.Name() }

func (r remoteImage) digest(ctx context.Context) (string, error) {
	image, err := r.pull(ctx, r.reference)
	if err != nil {
		return "", err
	}
	digest, err := image.Digest()
	return digest.String(), err
}

func (r remoteImage) open(ctx context.Context, digest, _ string) (io.ReadCloser, error) {
	image, err := r.pull(ctx, r.reference.Context().Digest(digest))
	if err != nil {
		return nil, err
	}
	return flatten(image)
}

func (r remoteImage) pull(ctx context.Context, reference name.Reference) (v1.Image, error) {
	found, err := remote.Get(reference,
		remote.WithContext(ctx),
		remote.WithAuthFromKeychain(authn.DefaultKeychain),
		remote.WithTransport(web.NewTransport(web.Options{StallTimeout: time.Minute})),
	)
	if err != nil {
		return nil, r.explain(err)
	}
	if !found.MediaType.IsIndex() {
		return found.Image()
	}
	index, err := found.ImageIndex()
	if err != nil {
		return nil, err
	}
	return hostImage(index)
}

// explain adds the next step to the error of a pull.
func (r remoteImage) explain(err error) error {
	registry := r.reference.Context().RegistryStr()
	refusal, isRefusal := errors.AsType[*transport.Error](err)
	switch {
	case errors.Is(err, context.Canceled):
		return err
	case web.IsUnknownCA(err):
		return fmt.Errorf("%w; for a company CA, set SSL_CERT_FILE to its PEM file", secret.RedactError(err))
	case !isRefusal:
		return fmt.Errorf("cannot pull from %s: %w; set https_proxy if this host needs a proxy, "+
			"or give --image a copy in your own registry or in a file", registry, secret.RedactError(err))
	}
	next := "try again later, or give another with --image"
	switch refusal.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden:
		next = "check the name, and run `docker login " + registry + "` as root, or set DOCKER_CONFIG"
	case http.StatusNotFound:
		next = "it has no such image, so give another with --image"
	}
	return fmt.Errorf("%s answered %d %s; %s", registry, refusal.StatusCode, http.StatusText(refusal.StatusCode), next)
}
