// Package fetch is the one way that spraycan reaches upstream. Every kind of download gets its
// mirrors, proxy, CA, credentials and retries from here, and lands in the cache.
package fetch

import (
	"context"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/progress"
	"github.com/spraycan/spraycan/internal/ref"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/text"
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
	Log   *progress.Log

	upstreams map[string]string
	network   *network
	http      *http.Client
}

// New returns a client set up from the environment: the proxy variables, SSL_CERT_FILE and .netrc.
func New(cache *store.Store, upstreams map[string]string, log *progress.Log) (*Client, error) {
	network, err := newNetwork()
	if err != nil {
		return nil, err
	}
	logins, err := loadNetrc()
	if err != nil {
		return nil, err
	}
	c := &Client{Cache: cache, Log: log, upstreams: upstreams, network: network}
	c.http = &http.Client{Transport: &netrcTransport{next: c.Transport(), logins: logins}}
	return c, nil
}

// Transport retries and resumes, but neither applies upstreams nor logs in. It is for protocols
// with logins of their own.
func (c *Client) Transport() http.RoundTripper { return &retrier{next: c.network, log: c.Log} }

// UseCertificate presents a client certificate to the host that serves rawURL.
func (c *Client) UseCertificate(rawURL, certFile, keyFile string) error {
	return c.network.useCertificate(c.Locate(rawURL), certFile, keyFile)
}

// Mirror returns the place that upstreams gives for a URL or image name, by its longest prefix.
// A prefix without a scheme covers both.
func (c *Client) Mirror(name string) (string, bool) {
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
			mirror, rest = strings.TrimRight(to, "/"), after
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

// Get requests a URL with optional headers. Any status but 200 is an error.
func (c *Client) Get(ctx context.Context, rawURL string, header http.Header) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.Locate(rawURL), nil)
	if err != nil {
		// The parser's own message would quote a part of the password.
		return nil, c.failure(rawURL, fault.Usage.Errorf("not a valid URL; percent-encode any # / ? or %% in a password"))
	}
	if header != nil {
		request.Header = header.Clone()
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, c.failure(rawURL, err)
	}
	if response.StatusCode == http.StatusOK {
		return response, nil
	}
	response.Body.Close()
	switch response.StatusCode {
	case http.StatusNotFound, http.StatusGone:
		err = fmt.Errorf("%w (%d)", ErrNotFound, response.StatusCode)
	case http.StatusForbidden:
		err = ErrForbidden
	default:
		err = errors.New(response.Status)
	}
	if response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden {
		err = fmt.Errorf("%w; if %s needs a login, put it in .netrc", err, response.Request.URL.Hostname())
	}
	return nil, c.failure(rawURL, err)
}

// failure names the URL and its mirror. It drops the URL that net/http adds, which after a
// redirect carries a signature.
func (c *Client) failure(rawURL string, err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	name := rawURL
	if mirror, ok := c.Mirror(rawURL); ok {
		name += " (from " + mirror + ")"
	}
	return fmt.Errorf("%s: %w", ref.Redact(name), Explain(err))
}

// Bytes returns a small document that may change, such as an index's signature. It skips the cache.
func (c *Client) Bytes(ctx context.Context, rawURL string, limit int64) ([]byte, error) {
	response, err := c.Get(ctx, rawURL, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	data, err := text.ReadAll(response.Body, limit)
	if err != nil {
		return nil, c.failure(rawURL, err)
	}
	return data, nil
}

// ChecksumError says that upstream served other bytes than were expected.
type ChecksumError struct{ Want, Got string }

func (e *ChecksumError) Error() string {
	return fmt.Sprintf("checksum mismatch: expected %s, got %s", e.Want, e.Got)
}

// Unwrap gives the error its exit code.
func (e *ChecksumError) Unwrap() error { return fault.Mismatch }

// File brings a URL into the cache. With a checksum ("sha256:…" or "sha512:…") it makes no request
// for content that the cache has, and other content is a *ChecksumError.
func (c *Client) File(ctx context.Context, rawURL, checksum string) (manifests.Blob, error) {
	if blob, ok := c.Cache.Stat(checksum); ok {
		return blob, nil
	}
	if blob, ok := c.Cache.Recall(checksum); ok {
		return blob, nil
	}
	response, err := c.Get(ctx, rawURL, nil)
	if err != nil {
		return manifests.Blob{}, err
	}
	defer response.Body.Close()

	transfer := c.Log.Start(ref.Redact(rawURL), response.ContentLength)
	blob, err := c.save(io.TeeReader(response.Body, transfer), checksum)
	transfer.End(err)
	if err == nil && checksum == "" && isPageInPlaceOfFile(rawURL, response) {
		err = errors.New("the server sent a web page, such as a proxy's login form; if that is the file, give its checksum")
	}
	if err != nil {
		return manifests.Blob{}, c.failure(rawURL, err)
	}
	return blob, nil
}

func isPageInPlaceOfFile(rawURL string, response *http.Response) bool {
	return strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") && !strings.Contains(rawURL, ".htm")
}

// save keeps the bytes under their own digest even when they are not the expected ones, so that
// accepting them takes no second download.
func (c *Client) save(body io.Reader, checksum string) (manifests.Blob, error) {
	long, isLong := sha512.New(), strings.HasPrefix(checksum, "sha512:")
	if isLong {
		body = io.TeeReader(body, long)
	}
	blob, err := c.Cache.Put(body)
	if err != nil {
		return blob, err
	}
	got := blob.Digest
	if isLong {
		got = "sha512:" + hex.EncodeToString(long.Sum(nil))
		err = c.Cache.Remember(got, blob)
	}
	if checksum != "" && got != checksum {
		return blob, &ChecksumError{Want: checksum, Got: got}
	}
	return blob, err
}

// Each calls do for every item, several at a time. It goes on after a failure, and returns all
// failures in the order of the items.
func Each[T any](ctx context.Context, items []T, do func(i int, item T) error) error {
	failures := make([]error, len(items))
	slots := make(chan struct{}, parallel)
	var running sync.WaitGroup
	for i, item := range items {
		if slots <- struct{}{}; ctx.Err() != nil {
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
	return errors.Join(failures...)
}
