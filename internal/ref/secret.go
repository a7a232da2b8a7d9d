package ref

import "github.com/spraycan/spraycan/internal/secret"

// WithoutCredentials is [secret.WithoutCredentials].
func WithoutCredentials(s string) string { return secret.WithoutCredentials(s) }

// Redact is [secret.Redact].
func Redact(s string) string { return secret.Redact(s) }

// RedactError is [secret.RedactError].
func RedactError(err error) error { return secret.RedactError(err) }
