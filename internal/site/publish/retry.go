package publish

import (
	"context"
	"errors"
	"io"
	"net"
	"net/url"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/minio/minio-go/v7"

	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/web"
)

// maxExhausted operations in a row that run out of attempts show that the server is gone.
const maxExhausted = 2 * parallel

var errGivenUp = errors.New("the server keeps failing, so the rest was not tried; publish again to go on")

// retryAfterError is an answer that says when to try again.
type retryAfterError struct {
	error
	wait time.Duration
}

func (p retryAfterError) Unwrap() error { return p.error }

// retry repeats an operation after a temporary failure.
func (j *job) retry(ctx context.Context, operation func() error) error {
	for attempt := 1; j.exhausted.Load() < maxExhausted; attempt++ {
		err := operation()
		if !isTemporary(err) {
			j.exhausted.Store(0)
			return err
		}
		if attempt == web.Attempts {
			j.exhausted.Add(1)
			return err
		}
		later, _ := errors.AsType[retryAfterError](err)
		if err := web.Sleep(ctx, min(max(web.Backoff(attempt), later.wait), web.MaxWait)); err != nil {
			return err
		}
	}
	return errGivenUp
}

func isTemporary(err error) bool {
	if status := statusOf(err); status != 0 {
		return web.IsTemporary(status)
	}
	if web.IsPermanent(err) || errors.Is(err, store.ErrDamaged) {
		return false
	}
	_, requestFailed := errors.AsType[*url.Error](err)
	_, bodyFailed := errors.AsType[*net.OpError](err)
	return requestFailed || bodyFailed || errors.Is(err, io.ErrUnexpectedEOF)
}

// statusOf returns the HTTP status with which a registry or a bucket refused, or 0.
func statusOf(err error) int {
	if refusal, ok := errors.AsType[*transport.Error](err); ok {
		return refusal.StatusCode
	}
	refusal, _ := errors.AsType[minio.ErrorResponse](err)
	return refusal.StatusCode
}
