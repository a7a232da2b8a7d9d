package secret

import (
	"net/url"
	"regexp"
	"strings"
)

var (
	// The first form is a password with a "/", "?" or "#" that was not escaped, as opposed to a port.
	userinfo  = regexp.MustCompile(`(://)(?:[^/?#@\s:\[]+:\d*[^\d/?#@\s]\S*@|[^/?#\s]*@)`)
	parameter = regexp.MustCompile(`[?&;]([\w.%\[\]-]+)=([^&\s"']+)`)
	// secretParameter is a secret in a query, though not as the name of a setting.
	secretParameter = regexp.MustCompile(
		`(secret|signature|(^|_)(sig|credentials?|auth|jwt|pwd|sas|hmac|bearer|ticket|session(_?id)?))_*$`)
	// doubtfulParameter also selects a file or a language.
	doubtfulParameter = regexp.MustCompile(`(^|_)(key|code)$`)
	harmlessParameter = regexp.MustCompile(
		`^(?i:v|ver|version|release|tag|ref|branch|arch|os|platform|format|type|raw|download|inline|file|filename|ns)$`)
	shortWord = regexp.MustCompile(`^[\w.+/-]{0,64}$`)
	fileWords = regexp.MustCompile(`^[A-Za-z_-]{1,5}$|^[\w/.-]+\.([a-z\d]{1,8}|[A-Z]{1,3})$|^RPM-GPG-KEY`)
	// bareParameter has no name, and is long enough to be a token.
	bareParameter = regexp.MustCompile(`[?&]([\w+-]{20,})=*(?:$|[&\s"',:])`)

	anyURL = regexp.MustCompile(`\w://[^\s"']+`)
	// userOnly is as in ssh://git@host: it has no password, and is no token.
	userOnly = regexp.MustCompile(`^[A-Za-z_.-]{1,16}$`)
	// spelledLogin has a password that no variable fills in, whatever its user is. Filters may encode it.
	spelledLogin = regexp.MustCompile(`://(\{\{[^{}]*\}\}|[^/?#\s:])*:` +
		`([^/?#\s{}]|\{\{\s*` + quoted + `\s*(\|[^{}|]+)*\}\})+@`)
)

// WithoutCredentials removes the user and password from every URL in s.
func WithoutCredentials(s string) string { return userinfo.ReplaceAllString(s, "$1") }

// TemplateWithoutCredentials is [WithoutCredentials] for Jinja. A password that a variable supplies stays.
func TemplateWithoutCredentials(source string) string {
	return WithoutCredentials(spelledLogin.ReplaceAllString(source, "://"))
}

// Redact is [WithoutCredentials] for a message: it also hides the tokens in a query.
func Redact(s string) string {
	if !strings.ContainsAny(s, "@=?") {
		return s
	}
	for _, bare := range bareTokens(s) {
		s = strings.ReplaceAll(s, bare, "…")
	}
	return parameter.ReplaceAllStringFunc(WithoutCredentials(s), func(pair string) string {
		name, value, _ := strings.Cut(pair, "=")
		bare := strings.TrimRight(value, ",:") // The sentence may go on.
		if bare != "REDACTED" && isSecretParameter(name[1:], bare) {
			return name + "=…" + value[len(bare):]
		}
		return pair
	})
}

// bareTokens returns the tokens that stand in a query without a name. A hash has only one case, and is none.
func bareTokens(s string) (tokens []string) {
	for _, match := range bareParameter.FindAllStringSubmatch(s, -1) {
		if looksRandom(match[1]) && looksLikePassword(match[1]) {
			tokens = append(tokens, match[1])
		}
	}
	return tokens
}

// RedactError applies [Redact] to the message of an error, in which a server or a library may quote a URL.
func RedactError(err error) error { return redacted{err} }

type redacted struct{ error }

func (r redacted) Error() string { return Redact(r.error.Error()) }
func (r redacted) Unwrap() error { return r.error }

// RedactQuery keeps only the values of a raw query that are known to be harmless, such as a version.
// It is for URLs that strangers send and others read.
func RedactQuery(query string) string {
	if query == "" {
		return ""
	}
	pairs := strings.Split(query, "&")
	for i, pair := range pairs {
		name, value, hasValue := strings.Cut(pair, "=")
		switch {
		case harmlessParameter.MatchString(name) && shortWord.MatchString(value) && !token.MatchString(value):
		case hasValue && strings.Trim(value, "=") != "":
			pairs[i] = name + "=REDACTED"
		default: // A bare token, which base64 may end with "=".
			pairs[i] = "REDACTED"
		}
	}
	return strings.Join(pairs, "&")
}

// InURL reports whether a URL has a login, or a token in its query.
func InURL(address string) bool { return Redact(address) != address }

func isSecretParameter(name, value string) bool {
	if unescaped, err := url.QueryUnescape(name); err == nil {
		name = unescaped
	}
	snake := snakeCase(strings.Trim(name, "[]"))
	if isSecretName(snake) || secretParameter.MatchString(snake) {
		return value != "true" && value != "false"
	}
	return token.MatchString(value) || doubtfulParameter.MatchString(snake) && !fileWords.MatchString(value)
}

// spellsLogin is [InURL] for a URL in a script or a template, where a variable may supply the secret.
func spellsLogin(address string) bool {
	address, _, _ = strings.Cut(address, "@sha256:")
	if login := userinfo.FindString(address); login != "" {
		user, password, hasPassword := strings.Cut(login[len("://"):len(login)-1], ":")
		userIsToken := !hasPassword && !isPlaceholder(user) && !userOnly.MatchString(user)
		if userIsToken || hasPassword && !isPlaceholder(password) {
			return true
		}
	}
	for _, match := range parameter.FindAllStringSubmatch(address, -1) {
		if isSecretParameter(match[1], match[2]) && !isPlaceholder(match[2]) {
			return true
		}
	}
	return token.MatchString(address) || len(bareTokens(address)) > 0
}
