package web

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"
)

const (
	// Attempts is how often a request is made before its fault counts as permanent.
	Attempts = 5
	// MaxWait is the longest wait between two attempts.
	MaxWait = 2 * time.Minute

	firstBackoff = 200 * time.Millisecond
)

// Backoff is the wait after an attempt, of which the first is 1.
func Backoff(attempt int) time.Duration { return firstBackoff << (attempt - 1) }

// IsTemporary reports whether a status is worth another attempt.
func IsTemporary(status int) bool {
	// From 520 they are Cloudflare's, for an origin that it cannot reach.
	return slices.Contains([]int{408, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524}, status)
}

// IsPermanent reports whether a request failed in a way that no further attempt will cure.
func IsPermanent(err error) bool {
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return dns.IsNotFound
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return untrusted || SpeaksPlainHTTP(err)
}

// SpeaksPlainHTTP reports whether a request failed because its server has no TLS.
func SpeaksPlainHTTP(err error) bool {
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	return notTLS || errors.Is(err, http.ErrSchemeMismatch)
}

// RetryAfter returns the wait that a response states. It reads a date by the server's own clock,
// which may differ from ours.
func RetryAfter(response *http.Response) (wait time.Duration, stated bool) {
	value := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	now, err := http.ParseTime(response.Header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	date, err := http.ParseTime(value)
	return max(date.Sub(now), 0), err == nil
}

// Sleep waits, unless ctx ends first.
func Sleep(ctx context.Context, wait time.Duration) error {
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
