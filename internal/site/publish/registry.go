package publish

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/spraycan/spraycan/bundle/attachment"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/web"
)

const (
	binaryType      = "application/octet-stream"
	maxManifestSize = 16 << 20
	anyManifest     = types.OCIImageIndex + "," + types.OCIManifestSchema1 + "," +
		types.DockerManifestList + "," + types.DockerManifestSchema2
)

// registry speaks the push half of the distribution protocol. The library only logs in: its own
// writer wants every platform of an index, and will not send a blob that a registry claims to have.
type registry struct {
	// base has the prefix of every repository as its path.
	base    *url.URL
	host    name.Registry
	login   authn.Authenticator
	network http.RoundTripper
	// clients holds an *http.Client for each set of scopes.
	clients sync.Map
}

func newRegistry(location string, plainHTTP bool, network http.RoundTripper) (*registry, error) {
	base, err := parseLocation(location, plainHTTP)
	if err != nil {
		return nil, fmt.Errorf("--registry: %w", err)
	}
	_, err = layout.ParseImage(path.Join("localhost", base.Path, "image"))
	isClean := path.Join(base.Path) == base.Path
	if err != nil || !isClean {
		return nil, fmt.Errorf("--registry: the prefix %q is no repository's name, "+
			"which is lower-case letters and digits joined by . _ - or /", base.Path)
	}
	var options []name.Option
	if base.Scheme == "http" {
		options = append(options, name.Insecure)
	}
	r := &registry{base: base, network: web.AllowOwnTokenService(base.Host, fixedScheme{base, network})}
	r.host, err = name.NewRegistry(base.Host, options...)
	if err != nil {
		return nil, fmt.Errorf("--registry: %w", err)
	}
	r.login, err = authn.DefaultKeychain.Resolve(r.host)
	if err != nil {
		return nil, fmt.Errorf("the Docker config's login for %s: %w", base.Host, err)
	}
	return r, nil
}

// fixedScheme keeps the library from falling back to plain HTTP, as it does for any private address.
type fixedScheme struct {
	base *url.URL
	next http.RoundTripper
}

func (f fixedScheme) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Host == f.base.Host && request.URL.Scheme != f.base.Scheme {
		request = request.Clone(request.Context())
		request.URL.Scheme = f.base.Scheme
	}
	return f.next.RoundTrip(request)
}

func (r *registry) describe() (kind, location string) { return "registry", r.base.String() }

func (r *registry) ping(ctx context.Context) error {
	// The library would join the errors of its two schemes, which here are one.
	ping := call{method: http.MethodGet, url: r.url("")}
	withoutLogin := &http.Client{Transport: r.network}
	if _, err := ping.send(ctx, withoutLogin, http.StatusOK, http.StatusUnauthorized); err != nil {
		return err
	}
	if r.login == authn.Anonymous {
		return r.pingAnonymously(ctx, ping)
	}
	_, err := r.do(ctx, ping, http.StatusOK)
	return err
}

// pingAnonymously lets a token server's refusal of /v2/ pass, as it may still grant repositories.
func (r *registry) pingAnonymously(ctx context.Context, ping call) error {
	challenge, err := transport.Ping(ctx, r.host, r.network)
	if err == nil && !strings.EqualFold(challenge.Scheme, "bearer") {
		_, err = r.do(ctx, ping, http.StatusOK)
	}
	return err
}

func (r *registry) url(format string, args ...any) string {
	return r.base.Scheme + "://" + r.base.Host + layout.RegistryRoot + "/" + fmt.Sprintf(format, args...)
}

// call is one request.
type call struct {
	method, url string
	// repository is the one to have access to, and from one to read as well.
	repository, from string

	body      io.Reader
	size      int64
	mediaType string
	// read is given the body of a 200.
	read func(io.Reader) error
}

// answer is what is left of a response once its body is closed.
type answer struct {
	status    int
	size      int64
	location  *url.URL
	mediaType string
}

func (c call) send(ctx context.Context, client *http.Client, expected ...int) (answer, error) {
	request, err := http.NewRequestWithContext(ctx, c.method, c.url, c.body)
	if err != nil {
		return answer{}, err
	}
	request.Header.Set("Accept", string(anyManifest)+",*/*")
	request.ContentLength = c.size
	if c.mediaType != "" {
		request.Header.Set("Content-Type", c.mediaType)
	}
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		failure.URL, _, _ = strings.Cut(failure.URL, "?")
	}
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	if err := transport.CheckError(response, expected...); err != nil {
		wait, _ := web.RetryAfter(response)
		return answer{}, retryAfterError{err, wait}
	}
	if c.read != nil && response.StatusCode == http.StatusOK {
		err = c.read(response.Body)
	}
	location, _ := response.Location()
	return answer{response.StatusCode, response.ContentLength, location, response.Header.Get("Content-Type")}, err
}

// do sends a call with the login.
func (r *registry) do(ctx context.Context, c call, expected ...int) (got answer, err error) {
	client, err := r.client(ctx, c)
	if err == nil {
		got, err = c.send(ctx, client, expected...)
	}
	switch statusOf(err) {
	case http.StatusUnauthorized, http.StatusForbidden:
		err = fmt.Errorf("%w; run `docker login %s` as a user who may push there, or set DOCKER_CONFIG",
			err, r.base.Host)
	case http.StatusRequestEntityTooLarge:
		err = fmt.Errorf("%w; raise the limit of the proxy before the registry (nginx: client_max_body_size 0)", err)
	}
	return got, err
}

func (r *registry) client(ctx context.Context, c call) (*http.Client, error) {
	key := [2]string{c.repository, c.from}
	if client, ok := r.clients.Load(key); ok {
		return client.(*http.Client), nil
	}
	var scopes []string
	if c.repository != "" {
		scopes = append(scopes, r.host.Repo(c.repository).Scope(transport.PushScope))
	}
	if c.from != "" {
		scopes = append(scopes, r.host.Repo(c.from).Scope(transport.PullScope))
	}
	loggedIn, err := transport.NewWithContext(ctx, r.host, r.login, r.network, scopes)
	if err != nil {
		return nil, err
	}
	client := &http.Client{Transport: loggedIn}
	r.clients.Store(key, client)
	return client, nil
}

func (r *registry) label(it item) string { return it.place + "@" + it.blob.Digest }

func (r *registry) check(ctx context.Context, it item, thorough bool) (found state, err error) {
	c := call{method: http.MethodHead, url: r.url("%s/blobs/%s", it.place, it.blob.Digest), repository: it.place}
	if thorough {
		c.method = http.MethodGet
		c.read = func(body io.Reader) (err error) {
			found, err = compare(body, it.blob)
			return err
		}
	}
	got, err := r.do(ctx, c, http.StatusOK, http.StatusNotFound)
	switch {
	case err != nil || got.status == http.StatusNotFound:
		return absent, err
	case thorough:
		return found, nil
	case got.size >= 0 && got.size != it.blob.Size:
		return different, nil
	}
	return same, nil
}

// upload takes the three steps that Docker does, as every registry is tested with those.
func (r *registry) upload(ctx context.Context, it item, content io.Reader) error {
	start := call{method: http.MethodPost, url: r.url("%s/blobs/uploads/", it.place), repository: it.place}
	next, err := r.uploadStep(ctx, start, http.StatusAccepted)
	if err != nil {
		return err
	}
	send := call{
		method: http.MethodPatch, url: next.String(), repository: it.place,
		body: content, size: it.blob.Size, mediaType: binaryType,
	}
	next, err = r.uploadStep(ctx, send, http.StatusAccepted, http.StatusNoContent, http.StatusCreated)
	if err != nil {
		return err
	}
	query := next.Query()
	query.Set("digest", it.blob.Digest)
	next.RawQuery = query.Encode()
	commit := call{method: http.MethodPut, url: next.String(), repository: it.place, mediaType: binaryType}
	_, err = r.do(ctx, commit, http.StatusCreated)
	return err
}

// uploadStep sends a call, and returns where the next one goes.
func (r *registry) uploadStep(ctx context.Context, c call, expected ...int) (*url.URL, error) {
	got, err := r.do(ctx, c, expected...)
	if err == nil && got.location == nil {
		return nil, errors.New("the registry did not say where to upload to")
	}
	return got.location, err
}

func (r *registry) link(ctx context.Context, it item, from string) error {
	query := url.Values{"mount": {it.blob.Digest}, "from": {from}}.Encode()
	mount := call{
		method: http.MethodPost, url: r.url("%s/blobs/uploads/?%s", it.place, query), repository: it.place, from: from,
	}
	_, err := r.do(ctx, mount, http.StatusCreated)
	return err
}

// getManifest returns what a tag or digest gives. It has no content if that gives nothing.
func (r *registry) getManifest(ctx context.Context, repository, reference string) (attachment.Manifest, error) {
	var content []byte
	get := call{method: http.MethodGet, url: r.url("%s/manifests/%s", repository, reference), repository: repository}
	get.read = func(body io.Reader) (err error) {
		content, err = text.ReadAll(body, maxManifestSize)
		return err
	}
	got, err := r.do(ctx, get, http.StatusOK, http.StatusNotFound)
	return attachment.Manifest{MediaType: got.mediaType, Content: content}, err
}

// resolve returns the digest of the bytes that a tag or digest gives, or "" if it gives none.
func (r *registry) resolve(ctx context.Context, repository, reference string) (digest string, err error) {
	manifest, err := r.getManifest(ctx, repository, reference)
	if manifest.Content == nil {
		return "", err
	}
	return store.Describe(manifest.Content).Digest, err
}

// putManifest writes a manifest under a tag or its digest, and reads it back.
func (r *registry) putManifest(ctx context.Context, repository, reference, mediaType string, raw []byte) error {
	_, err := r.do(ctx, call{
		method: http.MethodPut, url: r.url("%s/manifests/%s", repository, reference), repository: repository,
		body: bytes.NewReader(raw), size: int64(len(raw)), mediaType: mediaType,
	}, http.StatusCreated, http.StatusOK, http.StatusAccepted)
	if err != nil {
		return err
	}
	digest, err := r.resolve(ctx, repository, reference)
	if err == nil && digest != store.Describe(raw).Digest {
		return errNotKept
	}
	return err
}
