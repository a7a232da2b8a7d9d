package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"syscall"
	"time"

	"github.com/spraycan/spraycan/internal/ui"
	"github.com/spraycan/spraycan/internal/web"
)

const (
	// patientAttempts span most of a minute. They are for a host that is known to be there.
	patientAttempts = 9
	noticeableWait  = 5 * time.Second
	stallTimeout    = time.Minute
)

var (
	// ErrBroken marks a response whose body did not arrive to its end.
	ErrBroken  = errors.New("the transfer broke off")
	errStalled = fmt.Errorf("no data for %s", stallTimeout)
)

// retrier repeats a request after a temporary fault. It sees each hop of a redirect on its own.
type retrier struct {
	next http.RoundTripper
	log  *ui.Log
	// limits has a rateLimit for each host that answered 429, which holds for all requests to it.
	limits sync.Map
}

type rateLimit struct {
	until time.Time
	// err is set once waiting was given up, so that a thousand images do not each wait in turn.
	err error
}

func (r *retrier) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	for attempt := 1; ; attempt++ {
		if err := r.awaitTurn(ctx, request.URL.Host); err != nil {
			return nil, err
		}
		response, err := r.try(request)
		if ctx.Err() != nil || !isTemporary(response, err) {
			return response, err
		}
		wait := web.Backoff(attempt)
		if err == nil {
			response.Body.Close()
			wait, err = r.delayAfter(response, attempt)
		} else if attempt < attemptsFor(request) {
			err = nil
		}
		if err != nil {
			return nil, err
		}
		if err := web.Sleep(ctx, wait); err != nil {
			return nil, err
		}
	}
}

func attemptsFor(request *http.Request) int {
	if request.Header.Get("Range") != "" {
		return patientAttempts
	}
	return web.Attempts
}

// awaitTurn waits until a host's rate limit has passed.
func (r *retrier) awaitTurn(ctx context.Context, host string) error {
	for {
		found, _ := r.limits.Load(host)
		limit, _ := found.(rateLimit)
		wait := time.Until(limit.until)
		if wait <= 0 {
			return nil
		}
		if limit.err != nil {
			return limit.err
		}
		if err := web.Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// delayAfter returns how long to wait after a status that may be temporary, or why to give up.
func (r *retrier) delayAfter(response *http.Response, attempt int) (time.Duration, error) {
	host := response.Request.URL.Host
	isLimited := response.StatusCode == http.StatusTooManyRequests
	answer := fmt.Sprintf("%s answered %d %s", host, response.StatusCode, http.StatusText(response.StatusCode))
	attempts := attemptsFor(response.Request)
	advice := "run this again"
	if isLimited {
		attempts = patientAttempts
		advice = "log in, or run this again"
	}
	wait, stated := web.RetryAfter(response)
	if !stated {
		wait = web.Backoff(attempt)
	}
	var err error
	switch {
	case wait > web.MaxWait:
		err = fmt.Errorf("%s; %s in %s: what was fetched is kept", answer, advice, wait)
	case attempt >= attempts:
		wait = web.MaxWait
		err = fmt.Errorf("%s after %d attempts; %s later: what was fetched is kept", answer, attempt, advice)
	case wait >= noticeableWait:
		r.log.Printf("%s; waiting %s", answer, wait)
	}
	if isLimited {
		r.limits.Store(host, rateLimit{time.Now().Add(wait), err})
	}
	return wait, err
}

func isTemporary(response *http.Response, err error) bool {
	if err != nil {
		// A build that was started inside the gap should say so at once.
		return !web.IsPermanent(err) && !errors.Is(err, syscall.ENETUNREACH)
	}
	return web.IsTemporary(response.StatusCode)
}

// try makes one request, which fails whenever the server is silent for too long.
func (r *retrier) try(request *http.Request) (response *http.Response, err error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	attempt := request.WithContext(ctx)
	// The only requests with a body ask for a token, and are safe to repeat.
	if request.GetBody != nil {
		attempt.Body, err = request.GetBody()
	}
	timer := time.AfterFunc(stallTimeout, func() { cancel(errStalled) })
	if err == nil {
		response, err = r.next.RoundTrip(attempt)
	}
	timer.Stop()
	if err != nil {
		cancel(nil)
		return nil, err
	}
	response.Request = request
	response.Body = &watchedBody{body: response.Body, timer: timer, cancel: cancel}
	return response, nil
}

// watchedBody fails when the server is silent for stallTimeout, and marks every failure as ErrBroken.
type watchedBody struct {
	body   io.ReadCloser
	timer  *time.Timer
	cancel context.CancelCauseFunc
	err    error
}

func (w *watchedBody) Read(p []byte) (n int, err error) {
	if w.err != nil {
		return 0, w.err
	}
	w.timer.Reset(stallTimeout)
	defer w.timer.Stop()
	n, w.err = w.body.Read(p)
	if w.err != nil && !errors.Is(w.err, io.EOF) {
		w.err = fmt.Errorf("%w (%w)", ErrBroken, w.err)
	}
	return n, w.err
}

func (w *watchedBody) Close() error {
	defer w.cancel(nil)
	return w.body.Close()
}
