package ref

import "regexp"

var (
	// The second form is a password with a "/", "?" or "#" that was not escaped, as opposed to a port.
	userinfo    = regexp.MustCompile(`(://)(?:[^/?#@\s:\[]+:\d*[^\d/?#@\s]\S*@|[^/?#\s]*@)`)
	secretQuery = regexp.MustCompile(`(?i)([?&](?:[\w.-]*[_-])?(?:token|secret|password|signature|sig|credential|api_?key)=)[^&\s]+`)
	secretName  = regexp.MustCompile(`(?i)(^|_)(password|passwd|pass|token|authorization|(secret|access|api|certificate)_key|(client|credential)_secret)$`)
)

// WithoutCredentials removes the user and password from every URL in s.
func WithoutCredentials(s string) string { return userinfo.ReplaceAllString(s, "$1") }

// Redact is WithoutCredentials for a message: it also hides the tokens in a query.
func Redact(s string) string { return secretQuery.ReplaceAllString(WithoutCredentials(s), "${1}…") }

// RedactError applies Redact to the message of an error, in which a server or a library may quote a URL.
func RedactError(err error) error { return redacted{err} }

type redacted struct{ error }

func (r redacted) Error() string { return Redact(r.error.Error()) }
func (r redacted) Unwrap() error { return r.error }

// HasCredentials reports whether a URL in s has a login, or a token in its query.
func HasCredentials(s string) bool { return Redact(s) != s }

// NamesSecret reports whether a variable or key of this name holds a credential.
func NamesSecret(name string) bool { return secretName.MatchString(name) }
