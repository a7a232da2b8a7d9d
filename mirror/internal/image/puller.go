// Package image pins container images and brings their blobs into the cache, unaltered.
package image

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
)

// Puller reads upstream registries, logged in by the Docker config. It is safe for concurrent use.
type Puller struct {
	client  *fetch.Client
	mirrors *mirrors
	// repositories has each *repository by its upstream name, so that it logs in once.
	repositories sync.Map
}

// NewPuller returns a Puller that reaches the network through client.
func NewPuller(client *fetch.Client) *Puller {
	return &Puller{client: client, mirrors: &mirrors{next: client.Transport()}}
}

func (p *Puller) repository(image layout.Image) (*repository, error) {
	location, err := p.locate(image)
	if err != nil {
		return nil, err
	}
	r, _ := p.repositories.LoadOrStore(image.Name(), &repository{name: location, mirrors: p.mirrors})
	return r.(*repository), nil
}

// locate returns where an image is really pulled from.
func (p *Puller) locate(image layout.Image) (name.Repository, error) {
	location, ok := p.client.Mirror("https://" + image.Name())
	if !ok {
		return name.NewRepository(image.Name())
	}
	mirror, err := url.Parse(location)
	if err != nil {
		return name.Repository{}, fault.Usage.Errorf("upstreams: %s is not a URL", secret.WithoutCredentials(location))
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

// open returns the repository of an image reference.
func (p *Puller) open(reference string) (*repository, error) {
	image, err := layout.ParseImage(reference)
	if err != nil {
		return nil, err
	}
	repository, err := p.repository(image)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", reference, err)
	}
	return repository, nil
}

// Fetch brings parts of a locked image into the cache.
func (p *Puller) Fetch(ctx context.Context, image manifests.Artifact, missing []manifests.Part) error {
	for _, part := range missing {
		err := p.FetchPart(ctx, image.Ref, part)
		if part.Attached && errors.Is(err, fetch.ErrNotFound) {
			return fmt.Errorf("%w; that is a part of its signatures, which change when it is signed again; "+
				"run `spraycan refresh`, or give --seed a bundle that has it; "+
				"if a new lock fails too, the registry has lost it, so set `images: {signatures: false}`", err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// FetchPart brings one blob from the repository of a reference into the cache.
func (p *Puller) FetchPart(ctx context.Context, reference string, part manifests.Part) error {
	repository, err := p.open(reference)
	if err != nil {
		return err
	}
	_, err = p.part(ctx, repository, reference, part)
	return repository.explain(reference, err)
}

// Tags lists the tags of a repository, such as "docker.io/library/nginx".
func (p *Puller) Tags(ctx context.Context, name string) ([]string, error) {
	repository, err := p.open(name)
	if err != nil {
		return nil, err
	}
	tags, err := repository.tags(ctx)
	return tags, repository.explain(name, err)
}

// part brings a blob into the cache. It returns a manifest's content, and nothing for a config or layer.
func (p *Puller) part(
	ctx context.Context, repository *repository, label string, part manifests.Part,
) ([]byte, error) {
	cache := p.client.Cache
	// The cache is asked once, as another image may add the same blob at any moment.
	cached := cache.Has(part.Blob)
	switch {
	case !part.Valid():
		return nil, fmt.Errorf("it names the blob %q, which is not a SHA-256 digest", part.Digest)
	case cached && part.Manifest:
		return cache.ReadAll(part.Blob)
	case cached:
		return nil, nil
	case part.Content != "":
		_, err := cache.Put(store.Verify(strings.NewReader(part.Content), part.Blob))
		return []byte(part.Content), err
	case part.Manifest:
		data, _, err := repository.manifest(ctx, part.Digest)
		if err == nil {
			_, err = cache.Put(store.Verify(bytes.NewReader(data), part.Blob))
		}
		return data, err
	}
	label = fmt.Sprintf("%s %.12s", label, strings.TrimPrefix(part.Digest, "sha256:"))
	want := fetch.Want{Label: label, Checksum: part.Digest, Size: part.Size}
	blob, err := p.client.Save(ctx, repository.request("blobs/"+part.Digest), want)
	if err == nil && blob != part.Blob {
		err = fault.Mismatch.Errorf("its blob %s has %d bytes, and not the %d that are stated",
			blob.Digest, blob.Size, part.Size)
	}
	return nil, err
}
