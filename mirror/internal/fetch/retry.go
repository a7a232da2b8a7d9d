package fetch

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spraycan/spraycan/internal/progress"
)

const (
	maxAttempts  = 5 // in a row, without a new byte
	firstBackoff = 200 * time.Millisecond
	maxWait      = 2 * time.Minute
	stallTimeout = time.Minute
)

var errStalled = fmt.Errorf("no data for %s", stallTimeout)

// retrier repeats a request after a passing fault, and resumes a body that breaks off.
type retrier struct {
	next http.RoundTripper
	log  *progress.Log
}

func (r *retrier) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet && request.Method != http.MethodHead {
		return r.next.RoundTrip(request)
	}
	response, err := r.persist(request)
	if err == nil && response.StatusCode == http.StatusOK {
		validator := response.Header.Get("ETag")
		if validator == "" || strings.HasPrefix(validator, "W/") {
			validator = response.Header.Get("Last-Modified")
		}
		response.Body = &resumer{retrier: r, request: request, body: response.Body, validator: validator}
	}
	return response, err
}

func (r *retrier) persist(request *http.Request) (*http.Response, error) {
	for attempt := 1; ; attempt++ {
		response, err := r.try(request)
		if attempt == maxAttempts || request.Context().Err() != nil || !isPassing(response, err) {
			return response, err
		}
		wait := firstBackoff << (attempt - 1)
		if err == nil {
			response.Body.Close()
			wait = min(cmp.Or(retryAfter(response), wait), maxWait)
			if wait >= 5*time.Second {
				r.log.Printf("%s answered %s; waiting %s", request.URL.Host, response.Status, wait)
			}
		}
		select {
		case <-time.After(wait):
		case <-request.Context().Done():
			return nil, request.Context().Err()
		}
	}
}

// try makes one request, which fails whenever the server is silent for too long.
func (r *retrier) try(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	timer := time.AfterFunc(stallTimeout, func() { cancel(errStalled) })
	response, err := r.next.RoundTrip(request.WithContext(ctx))
	timer.Stop()
	if err != nil {
		cancel(nil)
		return nil, err
	}
	response.Request = request
	response.Body = &watchedBody{response.Body, timer, cancel}
	return response, nil
}

type watchedBody struct {
	body   io.ReadCloser
	timer  *time.Timer
	cancel context.CancelCauseFunc
}

func (w *watchedBody) Read(p []byte) (int, error) {
	w.timer.Reset(stallTimeout)
	defer w.timer.Stop()
	return w.body.Read(p)
}

func (w *watchedBody) Close() error {
	defer w.cancel(nil)
	return w.body.Close()
}

func isPassing(response *http.Response, err error) bool {
	if err == nil {
		return slices.Contains([]int{408, 429, 500, 502, 503, 504, 520}, response.StatusCode)
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return !dns.IsNotFound
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	return !untrusted && !notTLS && !errors.Is(err, syscall.ENETUNREACH)
}

func retryAfter(response *http.Response) time.Duration {
	value := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(value); err == nil {
		return max(time.Until(date), 0)
	}
	return 0
}

// resumer is a response body that asks for the rest when the connection breaks.
type resumer struct {
	retrier   *retrier
	request   *http.Request
	body      io.ReadCloser
	validator string // names the content, so that two versions are never joined
	offset    int64
	failures  int
}

func (r *resumer) Read(p []byte) (int, error) {
	for {
		n, err := r.body.Read(p)
		r.offset += int64(n)
		if err == nil || errors.Is(err, io.EOF) || r.request.Context().Err() != nil {
			if n > 0 {
				r.failures = 0
			}
			return n, err
		}
		if r.failures++; r.failures >= maxAttempts {
			return n, err
		}
		if resumeErr := r.resume(); resumeErr != nil {
			return n, fmt.Errorf("the transfer broke off after %d bytes (%w) and could not resume: %w", r.offset, err, resumeErr)
		}
		if n > 0 {
			r.failures = 0
			return n, nil
		}
	}
}

func (r *resumer) resume() error {
	r.body.Close()
	request := r.request.Clone(r.request.Context())
	request.Header.Set("Range", fmt.Sprintf("bytes=%d-", r.offset))
	if r.validator != "" {
		request.Header.Set("If-Range", r.validator)
	}
	response, err := r.retrier.persist(request)
	if err != nil {
		return err
	}
	r.body = response.Body
	header := response.Header
	switch {
	case response.StatusCode == http.StatusPartialContent && strings.HasPrefix(header.Get("Content-Range"), fmt.Sprintf("bytes %d-", r.offset)):
		return nil
	case response.StatusCode != http.StatusOK:
		return errors.New(response.Status)
	case r.validator != "" && r.validator != header.Get("ETag") && r.validator != header.Get("Last-Modified"):
		return errors.New("the content changed meanwhile")
	}
	_, err = io.CopyN(io.Discard, r.body, r.offset) // the server ignores Range
	return err
}

func (r *resumer) Close() error { return r.body.Close() }
