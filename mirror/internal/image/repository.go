package image

import (
	"context"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/opencontainers/go-digest"
	"golang.org/x/sync/singleflight"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/web"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
)

const (
	maxManifestSize = 16 << 20
	listAttempts    = 3
	// Schema 1 is asked for only so that it can be refused by name.
	manifestTypes = types.OCIImageIndex + "," + types.DockerManifestList + "," + types.OCIManifestSchema1 + "," +
		types.DockerManifestSchema2 + "," + types.DockerManifestSchema1Signed + "," + types.DockerManifestSchema1
)

// repository is a place in a registry. The library logs in and renews tokens. The downloads are
// ours, as the library's cannot resume.
type repository struct {
	name    name.Repository
	mirrors *mirrors

	loggingIn singleflight.Group
	session   atomic.Pointer[http.RoundTripper]
}

func (r *repository) login(ctx context.Context) (http.RoundTripper, error) {
	_, err, _ := r.loggingIn.Do("", func() (any, error) {
		if r.session.Load() != nil {
			return nil, nil
		}
		auth, err := authn.Resolve(ctx, authn.NewMultiKeychain(r.mirrors, authn.DefaultKeychain), r.name)
		if err != nil {
			return nil, err
		}
		scopes := []string{r.name.Scope(transport.PullScope)}
		network := web.AllowOwnTokenService(r.name.RegistryStr(), r.mirrors)
		session, err := transport.NewWithContext(ctx, r.name.Registry, auth, network, scopes)
		if err == nil {
			r.session.Store(&session)
		}
		return nil, err
	})
	if err != nil {
		return nil, err
	}
	return *r.session.Load(), nil
}

func (r *repository) RoundTrip(request *http.Request) (*http.Response, error) {
	session, err := r.login(request.Context())
	if err != nil {
		return nil, err
	}
	return session.RoundTrip(request.Clone(request.Context())) // The library writes to it.
}

// request describes the download of a path such as "blobs/sha256:…".
func (r *repository) request(path string) fetch.Request {
	return fetch.Request{
		URL:     fmt.Sprintf("%s://%s/v2/%s/%s", r.name.Scheme(), r.name.RegistryStr(), r.name.RepositoryStr(), path),
		Via:     &http.Client{Transport: r, CheckRedirect: followRedirect},
		Refusal: func(response *http.Response) error { return transport.CheckError(response) },
	}
}

// followRedirect keeps a registry from sending us to an address in our own network, as the
// library's own client does.
func followRedirect(request *http.Request, via []*http.Request) error {
	if host := request.URL.Hostname(); host != via[0].URL.Hostname() && isInternalAddress(host) {
		return fmt.Errorf("%s redirects to the private address %s, which is not followed; "+
			"have it redirect to a host name", via[0].URL.Host, host)
	}
	return web.FollowRedirect(request, via)
}

func isInternalAddress(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return !address.Unmap().IsGlobalUnicast() || address.Unmap().IsPrivate()
	}
	// No name ends in a number, but an address in an old spelling such as 127.1 does.
	_, err := strconv.ParseUint(host[strings.LastIndex(host, ".")+1:], 0, 32)
	return err == nil
}

// manifest returns a manifest or index, and the type that the registry labels it with.
func (r *repository) manifest(ctx context.Context, tagOrDigest string) ([]byte, types.MediaType, error) {
	request := r.request("manifests/" + tagOrDigest)
	request.Header = http.Header{"Accept": {string(manifestTypes)}}
	data, header, err := request.Document(ctx, maxManifestSize)
	if err != nil {
		return nil, "", err
	}
	contentType, _, _ := mime.ParseMediaType(header.Get("Content-Type")) // a manifest mostly states its own
	label := types.MediaType(contentType)
	if label == "text/html" {
		return nil, "", fmt.Errorf("%s sent a web page, such as a proxy's login form, in place of a manifest",
			r.name.RegistryStr())
	}
	if !strings.Contains(tagOrDigest, ":") {
		return data, label, nil
	}
	want, err := digest.Parse(tagOrDigest)
	if err != nil {
		return nil, "", err
	}
	if got := want.Algorithm().FromBytes(data); got != want {
		return nil, "", fault.Mismatch.Errorf("its manifest should be %s, and is %s", want, got)
	}
	return data, label, nil
}

func (r *repository) tags(ctx context.Context) (tags []string, err error) {
	for range listAttempts {
		var session http.RoundTripper
		session, err = r.login(ctx)
		if err == nil {
			tags, err = remote.List(r.name, remote.WithContext(ctx), remote.WithTransport(session))
		}
		if !errors.Is(err, fetch.ErrBroken) {
			break
		}
	}
	return tags, err
}

// explain names the image in an error, if there is one, and adds the next step.
func (r *repository) explain(reference string, err error) error {
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[*transport.Error](err); ok {
		reason := http.StatusText(refusal.StatusCode)
		if len(refusal.Errors) > 0 && refusal.Errors[0].Message != "" {
			reason = fmt.Sprintf("%.300q", refusal.Errors[0].Message)
		}
		err = fmt.Errorf("%s answered %d %s", r.name.RegistryStr(), refusal.StatusCode, reason)
		switch refusal.StatusCode {
		case http.StatusUnauthorized, http.StatusForbidden:
			err = fmt.Errorf("%w; check the name %s, and the credentials that `docker login` keeps for this registry",
				err, r.name.RepositoryStr())
		case http.StatusNotFound:
			err = notFoundError{fmt.Errorf("%w; it has no such tag or blob in %s", err, r.name.RepositoryStr())}
		}
	}
	return fmt.Errorf("%s: %w", reference, fetch.Explain(err))
}

// notFoundError is a fetch.ErrNotFound with its own message.
type notFoundError struct{ error }

func (notFoundError) Unwrap() error { return fetch.ErrNotFound }
