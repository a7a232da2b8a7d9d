package ref

import (
	"regexp"

	"github.com/spraycan/spraycan/internal/secret"
)

// WithoutCredentials is [secret.WithoutCredentials].
func WithoutCredentials(s string) string { return secret.WithoutCredentials(s) }

// Redact is [secret.Redact].
func Redact(s string) string { return secret.Redact(s) }

// RedactError is [secret.RedactError].
func RedactError(err error) error { return secret.RedactError(err) }

// HasCredentials is [secret.InURL].
func HasCredentials(s string) bool { return secret.InURL(s) }

var (
	wordBreak = regexp.MustCompile(`([a-z\d])([A-Z])|[.-]`)
	// These match the end of a name whose words are joined by "_".
	surelySecret  = regexp.MustCompile(`(?i)(^|_)(password|passwd|pass|token|authorization|(secret|access|api|certificate)_key|(client|credential)_secret)$`)
	perhapsSecret = regexp.MustCompile(`(?i)(pass(word|wd|phrase)|token|secret|authorization|signature|credentials?|(^|_|api|access|secret|auth)key(_?id)?|(^|_)sig|^(x_|basic_)?auth)$`)
)

// SnakeCase joins the words of a kebab-case, camelCase or dotted name by "_". Letters keep their case.
func SnakeCase(name string) string { return wordBreak.ReplaceAllString(name, "${1}_$2") }

// IsSecretName reports whether a variable, a key or a query's parameter of this name may hold a
// credential, so that its value is not to be repeated. It takes snake_case, kebab-case and camelCase.
func IsSecretName(name string) bool {
	name = SnakeCase(name)
	return surelySecret.MatchString(name) || perhapsSecret.MatchString(name)
}

// NamesSecret is the part of IsSecretName that is sure enough to refuse input for. It takes only
// snake_case, and leaves out "key", "pull_secret" and the like, which as often hold a name.
func NamesSecret(name string) bool { return surelySecret.MatchString(name) }
