// Package image pins container images and brings their blobs into the cache, unaltered.
package image

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/ref"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
)

// Puller reads upstream registries, logged in by the Docker config. It is safe for concurrent use.
type Puller struct {
	client  *fetch.Client
	remote  *remote.Puller
	mirrors *mirrors
}

// NewPuller returns a Puller that reaches the network through client.
func NewPuller(client *fetch.Client) (*Puller, error) {
	mirrors := &mirrors{next: client.Transport()}
	puller, err := remote.NewPuller(
		remote.WithTransport(mirrors),
		remote.WithAuthFromKeychain(authn.NewMultiKeychain(mirrors, authn.DefaultKeychain)),
		remote.WithJobs(16),
		// The client's transport does the retrying.
		remote.WithRetryBackoff(remote.Backoff{Steps: 1}),
	)
	return &Puller{client: client, remote: puller, mirrors: mirrors}, err
}

// repository returns where an image is really pulled from.
func (p *Puller) repository(image ref.Image) (name.Repository, error) {
	location, ok := p.client.Mirror("https://" + image.Name())
	if !ok {
		return name.NewRepository(image.Name())
	}
	mirror, err := url.Parse(location)
	if err != nil {
		return name.Repository{}, fault.Usage.Errorf("upstreams: %s is not a URL", ref.WithoutCredentials(location))
	}
	p.mirrors.byHost.Store(mirror.Host, mirror)
	var options []name.Option
	if mirror.Scheme == "http" {
		options = append(options, name.Insecure)
	}
	registry, err := name.NewRegistry(mirror.Host, options...)
	return registry.Repo(strings.TrimPrefix(mirror.Path, "/")), err
}

// mirrors holds each registry named under upstreams to the scheme and login that its URL gives.
// Left alone, the library would try plain HTTP on any private address.
type mirrors struct {
	next   http.RoundTripper
	byHost sync.Map // of *url.URL
}

func (m *mirrors) RoundTrip(request *http.Request) (*http.Response, error) {
	if mirror, ok := m.byHost.Load(request.URL.Host); ok && mirror.(*url.URL).Scheme != request.URL.Scheme {
		return nil, errors.New("not tried, as upstreams gives the other scheme")
	}
	return m.next.RoundTrip(request)
}

func (m *mirrors) Resolve(target authn.Resource) (authn.Authenticator, error) {
	if mirror, ok := m.byHost.Load(target.RegistryStr()); ok && mirror.(*url.URL).User != nil {
		user := mirror.(*url.URL).User
		password, _ := user.Password()
		return &authn.Basic{Username: user.Username(), Password: password}, nil
	}
	return authn.Anonymous, nil
}

// Fetch brings one blob of a locked image into the cache.
func (p *Puller) Fetch(ctx context.Context, reference string, part manifests.Part) error {
	image, err := ref.ParseImage(reference)
	if err != nil {
		return err
	}
	repository, err := p.repository(image)
	if err == nil {
		_, err = p.part(ctx, repository, reference, part)
	}
	return explain(reference, repository, err)
}

// Tags lists the tags of a repository, such as "docker.io/library/nginx".
func (p *Puller) Tags(ctx context.Context, name string) (tags []string, err error) {
	image, err := ref.ParseImage(name)
	if err != nil {
		return nil, err
	}
	repository, err := p.repository(image)
	if err == nil {
		tags, err = p.remote.List(ctx, repository)
	}
	return tags, explain(name, repository, err)
}

// part returns a manifest's content, and nothing for a config or layer.
func (p *Puller) part(ctx context.Context, repository name.Repository, label string, part manifests.Part) ([]byte, error) {
	cache := p.client.Cache
	switch {
	case !part.Valid():
		return nil, fmt.Errorf("it names the blob %q, which is not a SHA-256 digest", part.Digest)
	case cache.Has(part.Blob) && part.Manifest:
		return cache.ReadAll(part.Blob)
	case cache.Has(part.Blob):
		return nil, nil
	case part.Manifest:
		found, err := p.remote.Get(ctx, repository.Digest(part.Digest))
		if err != nil {
			return nil, err
		}
		_, err = cache.Put(store.Verify(bytes.NewReader(found.Manifest), part.Blob))
		return found.Manifest, err
	}
	layer, err := p.remote.Layer(ctx, repository.Digest(part.Digest))
	if err != nil {
		return nil, err
	}
	body, err := layer.Compressed()
	if err != nil {
		return nil, err
	}
	defer body.Close()
	transfer := p.client.Log.Start(fmt.Sprintf("%s %.12s", label, strings.TrimPrefix(part.Digest, "sha256:")), part.Size)
	_, err = cache.Put(store.Verify(io.TeeReader(body, transfer), part.Blob))
	transfer.End(err)
	return nil, err
}

func explain(reference string, repository name.Repository, err error) error {
	if err == nil {
		return nil
	}
	// The library has no types for its own digest checks, which come before ours.
	if message := err.Error(); strings.Contains(message, "error verifying") || strings.Contains(message, "does not match requested digest") {
		err = fault.Mismatch.Wrap(err)
	}
	if refusal, ok := errors.AsType[*transport.Error](err); ok {
		reason := http.StatusText(refusal.StatusCode)
		if len(refusal.Errors) > 0 && refusal.Errors[0].Message != "" {
			reason = fmt.Sprintf("%.300q", refusal.Errors[0].Message)
		}
		err = fmt.Errorf("%s answered %d %s%s", repository.RegistryStr(), refusal.StatusCode, reason, advice(refusal, repository))
		if refusal.StatusCode == http.StatusNotFound {
			err = absence{err}
		}
	}
	return fmt.Errorf("%s: %w", reference, fetch.Explain(err))
}

// absence is a fetch.ErrNotFound in other words.
type absence struct{ error }

func (absence) Unwrap() error { return fetch.ErrNotFound }

func advice(refusal *transport.Error, repository name.Repository) string {
	switch refusal.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Sprintf("; check the name %s, and the credentials that `docker login` keeps for this registry", repository.RepositoryStr())
	case http.StatusNotFound:
		return fmt.Sprintf("; it has no such tag or blob in %s", repository.RepositoryStr())
	case http.StatusTooManyRequests:
		return "; log in or wait, then run this again: what was fetched is kept"
	}
	return ""
}
