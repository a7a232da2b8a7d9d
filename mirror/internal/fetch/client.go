// Package fetch is the one way that spraycan reaches upstream. Every kind of download gets its
// mirrors, proxy, CA, credentials and retries from here, and lands in the cache.
package fetch

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/internal/web"
	"github.com/spraycan/spraycan/manifests"
)

// parallel is how many downloads run at once.
const parallel = 8

var (
	// ErrNotFound marks a 404 or 410.
	ErrNotFound = errors.New("not found")
	// ErrForbidden marks a 403, which object stores also send for a file that they lack.
	ErrForbidden = errors.New("403 Forbidden")
)

// Client is safe for concurrent use. Its methods take upstream's own URLs, and apply the spec's
// upstreams themselves.
type Client struct {
	Cache *store.Store
	Log   *ui.Log
	Gaps  *gap.Collector

	upstreams map[string]string
	network   *network
	retrier   *retrier
	http      *http.Client
}

// New returns a client set up from the environment: the proxy variables, SSL_CERT_FILE and .netrc.
// It clears the cache of what killed runs left there.
func New(cache *store.Store, upstreams map[string]string, log *ui.Log) (*Client, error) {
	network, err := newNetwork()
	if err != nil {
		return nil, err
	}
	logins, err := loadNetrc()
	if err != nil {
		return nil, err
	}
	c := &Client{Cache: cache, Log: log, upstreams: upstreams, network: network}
	c.retrier = &retrier{next: network, log: log}
	c.http = web.NewClient(&netrcTransport{next: c.retrier, logins: logins})
	cache.Sweep()
	return c, nil
}

// WithGaps returns a client that is the same but for where its gaps go.
func (c *Client) WithGaps(found *gap.Collector) *Client {
	scoped := *c
	scoped.Gaps = found
	return &scoped
}

// Transport retries, but neither applies upstreams nor logs in. It is for protocols with logins
// of their own, whose downloads resume by way of a [Request].
func (c *Client) Transport() http.RoundTripper { return c.retrier }

// UseCertificate presents a client certificate to the host that serves rawURL.
func (c *Client) UseCertificate(rawURL, certFile, keyFile string) error {
	return c.network.useCertificate(c.Locate(rawURL), certFile, keyFile)
}

// Mirror returns the place that upstreams gives for a URL or image name, by its longest prefix.
// A prefix without a scheme covers both, and one with any name of Docker Hub covers the others.
func (c *Client) Mirror(name string) (string, bool) {
	names := []string{name}
	host, path, _ := strings.Cut(strings.TrimPrefix(name, "https://"), "/")
	if slices.Contains(dockerHubNames, host) {
		for _, other := range dockerHubNames {
			names = append(names, "https://"+other+"/"+path)
		}
	}
	for _, candidate := range names {
		if mirror, ok := c.longestPrefix(candidate); ok {
			return mirror, true
		}
	}
	return "", false
}

var dockerHubNames = []string{"docker.io", "index.docker.io", "registry-1.docker.io", "registry.hub.docker.com"}

func (c *Client) longestPrefix(name string) (string, bool) {
	var mirror, rest string
	for from, to := range c.upstreams {
		subject := name
		if _, bare, ok := strings.Cut(name, "://"); ok && !strings.Contains(from, "://") {
			subject = bare
		}
		after, ok := strings.CutPrefix(subject, strings.TrimRight(from, "/"))
		if !ok || after != "" && after[0] != '/' {
			continue
		}
		// Of two prefixes that leave the same rest, the one with a scheme is the more exact.
		if mirror == "" || len(after) < len(rest) || len(after) == len(rest) && subject == name {
			mirror = strings.TrimRight(to, "/")
			rest = after
		}
	}
	if mirror != "" && !strings.Contains(mirror, "://") {
		mirror = "https://" + mirror
	}
	return mirror + rest, mirror != ""
}

// Locate returns the URL that is really requested for rawURL. It may hold credentials.
func (c *Client) Locate(rawURL string) string {
	if mirror, ok := c.Mirror(rawURL); ok {
		return mirror
	}
	return rawURL
}

// request describes the download of an upstream URL.
func (c *Client) request(rawURL string, header http.Header) Request {
	return Request{URL: c.Locate(rawURL), Header: header, Via: c.http, Refusal: refusal}
}

func refusal(response *http.Response) error {
	err := errors.New(response.Status)
	switch response.StatusCode {
	case http.StatusNotFound, http.StatusGone:
		return fmt.Errorf("%w (%d)", ErrNotFound, response.StatusCode)
	case http.StatusForbidden:
		err = ErrForbidden
		fallthrough
	case http.StatusUnauthorized:
		return fmt.Errorf("%w; if %s needs a login, put it in .netrc", err, response.Request.URL.Hostname())
	}
	return err
}

// Get requests a URL with optional headers. Any status but 200 is an error. The body resumes when
// the connection breaks, and fails if the content has changed by then.
func (c *Client) Get(ctx context.Context, rawURL string, header http.Header) (*http.Response, error) {
	response, err := c.request(rawURL, header).stream(ctx)
	return response, c.failure(rawURL, err)
}

// Bytes returns a small document that may change, such as an index's signature. It skips the cache.
func (c *Client) Bytes(ctx context.Context, rawURL string, limit int64) ([]byte, error) {
	data, _, err := c.request(rawURL, nil).Document(ctx, limit)
	return data, c.failure(rawURL, err)
}

// File brings a URL into the cache. With a checksum ("sha256:…" or "sha512:…") it makes no request
// for content that the cache has, and other content is a *ChecksumError.
func (c *Client) File(ctx context.Context, rawURL, checksum string) (manifests.Blob, error) {
	return c.FileWith(ctx, rawURL, nil, checksum)
}

// FileWith is File with headers, such as a token.
func (c *Client) FileWith(
	ctx context.Context, rawURL string, header http.Header, checksum string,
) (manifests.Blob, error) {
	want := Want{Label: secret.Redact(rawURL), Checksum: checksum, URL: rawURL}
	blob, err := c.Save(ctx, c.request(rawURL, header), want)
	return blob, c.failure(rawURL, err)
}

// FileToVerify is File for a caller that has a checksum of another algorithm, and compares it itself.
func (c *Client) FileToVerify(ctx context.Context, rawURL string) (manifests.Blob, error) {
	want := Want{Label: secret.Redact(rawURL), URL: rawURL, CallerVerifies: true}
	blob, err := c.Save(ctx, c.request(rawURL, nil), want)
	return blob, c.failure(rawURL, err)
}

// failure names the URL and its mirror in an error, if there is one.
func (c *Client) failure(rawURL string, err error) error {
	if err == nil {
		return nil
	}
	name := rawURL
	if mirror, ok := c.Mirror(rawURL); ok {
		name += " (from " + mirror + ")"
	}
	return fmt.Errorf("%s: %w", secret.Redact(name), secret.RedactError(Explain(err)))
}

// Each calls do for every item, several at a time. It goes on after a failure, and returns all
// failures in the order of the items.
func Each[T any](ctx context.Context, items []T, do func(i int, item T) error) error {
	failures := make([]error, len(items))
	slots := make(chan struct{}, parallel)
	var running sync.WaitGroup
	for i, item := range items {
		slots <- struct{}{}
		if ctx.Err() != nil {
			break
		}
		running.Go(func() {
			failures[i] = do(i, item)
			<-slots
		})
	}
	running.Wait()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return Join(failures)
}

// Join joins failures without repeats, as the layers of one image tend to fail in the same words.
func Join(failures []error) error {
	failures = slices.DeleteFunc(failures, func(err error) bool { return err == nil })
	return errors.Join(slices.CompactFunc(failures, func(a, b error) bool { return a.Error() == b.Error() })...)
}
