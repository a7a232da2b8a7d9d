package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/web"
)

// Request is something to download. After a break it is made again from the start of its
// redirects, so that an expired token or signed URL is replaced.
type Request struct {
	URL    string
	Header http.Header
	// Via logs in, and follows redirects. Its connections come from [Client.Transport].
	Via *http.Client
	// Refusal explains a response that does not bring the content.
	Refusal func(*http.Response) error
}

// sink holds the bytes of a transfer so far.
type sink interface {
	io.Writer
	Size() int64
	// Restart drops them, as the content comes again from its start. Version returns its argument.
	Restart(version string) error
	Version() string
}

var errUnchanged = errors.New("not modified")

// transfer fills a sink over as many connections as it takes.
type transfer struct {
	Request
	sink sink
	// checked says that a checksum verifies the result, so the server need not vouch for the pieces.
	checked bool
	// known is the ETag of a copy that the caller has. If that is current, the result is errUnchanged.
	known string
	// limit, if positive, is the size at which to stop.
	limit int64
	// begin sees each response that brings content, and may replace its body.
	begin func(*http.Response) error

	header    http.Header // of the content
	finalPath string      // of its URL, after redirects
	joined    bool        // the sink holds pieces of several responses
	noRange   bool        // the server gave a wrong answer to a range
}

func (t *transfer) run(ctx context.Context) error {
	furthest := t.sink.Size()
	failures := 0 // since the transfer last got further
	for {
		before := t.sink.Size()
		err := t.attempt(ctx)
		if !errors.Is(err, ErrBroken) || ctx.Err() != nil {
			return err
		}
		size := t.sink.Size()
		if size > furthest {
			furthest = size
			failures = 0
			continue
		}
		if t.joined && size > before { // It is catching up after a restart.
			continue
		}
		failures++
		if failures == web.Attempts {
			return fmt.Errorf("%w, %d times without getting past byte %d; %s", err, failures, furthest, t.advice())
		}
		if err := web.Sleep(ctx, web.Backoff(failures)); err != nil {
			return err
		}
	}
}

func (t *transfer) advice() string {
	if t.sink.Size() > 0 && !t.checked && t.sink.Version() == "" {
		return "the server sends no ETag, so only a download with a checksum can resume"
	}
	return "run this again: what was fetched is kept"
}

func (t *transfer) attempt(ctx context.Context) error {
	offset := t.sink.Size()
	if t.noRange || !t.checked && t.sink.Version() == "" {
		offset = 0
	}
	response, err := t.ask(ctx, offset)
	if err == nil && mayHaveExpired(response) {
		response.Body.Close()
		response, err = t.ask(ctx, offset)
	}
	if err != nil {
		return err
	}
	defer response.Body.Close()

	switch status := response.StatusCode; {
	case status == http.StatusOK:
		return t.takeWhole(response)
	case t.known != "" && status == http.StatusNotModified:
		return errUnchanged
	case offset > 0 && status == http.StatusPartialContent:
		return t.takeRest(response)
	case offset > 0 && status == http.StatusRequestedRangeNotSatisfiable && t.checked:
		t.joined = true // The sink may have it all.
		return nil
	case offset > 0 && status == http.StatusRequestedRangeNotSatisfiable:
		return t.startOver("the server refused to resume")
	}
	return t.Refusal(response)
}

func (t *transfer) ask(ctx context.Context, offset int64) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, t.URL, nil)
	if err != nil {
		// The parser's own message would quote a part of the password.
		return nil, fault.Usage.Errorf("not a valid URL; percent-encode any # / ? or %% in a password")
	}
	maps.Copy(request.Header, t.Header)
	request.Header.Set("Accept-Encoding", "identity")
	if t.known != "" {
		request.Header.Set("If-None-Match", t.known)
	}
	if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	// The servers of one CDN may each have their own ETag, which a checksum makes harmless.
	if offset > 0 && !t.checked {
		request.Header.Set("If-Range", t.sink.Version())
	}
	response, err := t.Via.Do(request)
	// The URL that net/http adds carries a signature after a redirect.
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return response, err
}

// mayHaveExpired reports a refusal of a signed URL, which may have run out during its retries.
func mayHaveExpired(response *http.Response) bool {
	return response.Request.Response != nil && response.Request.URL.RawQuery != "" &&
		slices.Contains([]int{400, 401, 403, 410}, response.StatusCode)
}

func (t *transfer) takeWhole(response *http.Response) error {
	if err := t.begin(response); err != nil {
		return err
	}
	t.noteHeader(response)
	t.joined = false
	if err := t.sink.Restart(versionOf(response.Header)); err != nil {
		return err
	}
	return t.take(response.Body, response.ContentLength)
}

func (t *transfer) takeRest(response *http.Response) error {
	var first, last, total int64
	// The total may be "*", so two numbers are enough.
	numbers, _ := fmt.Sscanf(response.Header.Get("Content-Range"), "bytes %d-%d/%d", &first, &last, &total)
	if numbers < 2 || first != t.sink.Size() {
		t.noRange = true
		return fmt.Errorf("%w (the server sent another range than was asked for)", ErrBroken)
	}
	// Some servers honour Range and not If-Range.
	if version := versionOf(response.Header); !t.checked && version != "" && version != t.sink.Version() {
		return t.startOver("the content changed")
	}
	if err := t.begin(response); err != nil {
		return err
	}
	t.joined = true
	if t.header == nil {
		t.noteHeader(response)
	}
	return t.take(response.Body, total)
}

func (t *transfer) noteHeader(response *http.Response) {
	t.header = response.Header
	t.finalPath = response.Request.URL.Path
}

func (t *transfer) startOver(why string) error {
	t.joined = false
	return cmp.Or(t.sink.Restart(""), fmt.Errorf("%w (%s)", ErrBroken, why))
}

// take adds a body to the sink. The content's total size is unknown unless it is positive.
func (t *transfer) take(body io.Reader, total int64) error {
	if t.limit > 0 {
		body = io.LimitReader(body, t.limit-t.sink.Size())
		total = min(total, t.limit)
	}
	if err := store.Copy(t.sink, body); err != nil || t.sink.Size() >= total {
		return err
	}
	return fmt.Errorf("%w (%w)", ErrBroken, io.ErrUnexpectedEOF)
}

// versionOf returns a strong validator, as RFC 9110 defines it in 8.8, or nothing.
func versionOf(header http.Header) string {
	if etag := header.Get("ETag"); etag != "" && !strings.HasPrefix(etag, "W/") {
		return etag
	}
	modified, modifiedErr := http.ParseTime(header.Get("Last-Modified"))
	now, nowErr := http.ParseTime(header.Get("Date"))
	if modifiedErr != nil || nowErr != nil || now.Sub(modified) < time.Second {
		return ""
	}
	return header.Get("Last-Modified")
}
