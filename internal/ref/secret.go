package ref

import "regexp"

var (
	// The second form is a password with a "/", "?" or "#" that was not escaped, as opposed to a port.
	userinfo    = regexp.MustCompile(`(://)(?:[^/?#@\s:\[]+:\d*[^\d/?#@\s]\S*@|[^/?#\s]*@)`)
	secretQuery = regexp.MustCompile(`(?i)([?&](?:[\w.-]*[_-])?(?:token|secret|password|signature|sig|credential|api_?key)=)[^&\s]+`)

	wordBreak = regexp.MustCompile(`([a-z\d])([A-Z])|[.-]`)
	// These match the end of a name whose words are joined by "_".
	surelySecret  = regexp.MustCompile(`(?i)(^|_)(password|passwd|pass|token|authorization|(secret|access|api|certificate)_key|(client|credential)_secret)$`)
	perhapsSecret = regexp.MustCompile(`(?i)(pass(word|wd|phrase)|token|secret|authorization|signature|credentials?|(^|_|api|access|secret|auth)key(_?id)?|(^|_)sig|^(x_|basic_)?auth)$`)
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
