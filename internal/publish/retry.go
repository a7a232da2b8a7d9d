package publish

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/minio/minio-go/v7"

	"github.com/spraycan/spraycan/internal/store"
)

const (
	maxAttempts  = 5
	firstBackoff = 200 * time.Millisecond
	maxWait      = 2 * time.Minute
	// maxExhausted operations in a row that run out of attempts show that the server is gone.
	maxExhausted = 2 * parallel
)

var errGivenUp = errors.New("the server keeps failing, so the rest was not tried; publish again to go on")

// postponed is an answer that says when to try again.
type postponed struct {
	error
	wait time.Duration
}

func (p postponed) Unwrap() error { return p.error }

// persist repeats an operation after a passing fault.
func (j *job) persist(ctx context.Context, operation func() error) error {
	for attempt := 1; j.exhausted.Load() < maxExhausted; attempt++ {
		err := operation()
		if !isPassing(err) {
			j.exhausted.Store(0)
			return err
		}
		if attempt == maxAttempts {
			j.exhausted.Add(1)
			return err
		}
		wait := firstBackoff << (attempt - 1)
		if later, ok := errors.AsType[postponed](err); ok {
			wait = min(max(wait, later.wait), maxWait)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return errGivenUp
}

func isPassing(err error) bool {
	if status := statusOf(err); status != 0 {
		return slices.Contains([]int{
			http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusInternalServerError,
			http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
		}, status)
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return !dns.IsNotFound
	}
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || speaksPlainHTTP(err) || errors.Is(err, store.ErrDamaged) {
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
