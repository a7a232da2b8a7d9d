package secret

import (
	"regexp"
	"strings"
)

// The patterns in this file match what snakeCase returns.
var (
	secretName = regexp.MustCompile(`(pass|passw(or)?d|pass_?phrase|passcode|token|_pwd|(^|_|root|bind)pw|(^|_)psk)$|` +
		`(^|_)(authorization|dockerconfigjson|dockercfg)$|` +
		`(secret|access|api|certificate|ipsec|encrypt(ion)?|private|licen[cs]e|account|shared|signing|master|` +
		`auth|client|unseal|activation)_?key$|` +
		`(client|credential|jwt|cookie|shared|session|api|app|consumer|oauth|hmac|key|radius|chap)_?secret$`)
	// lookalikeName ends as a secret's name does, and is a switch or names something else.
	lookalikeName = regexp.MustCompile(`(by|com|sur|ask_?|proxy_|fastcgi_|uwsgi_|grpc_|first_|multi_?)pass$|` +
		`(^|_)(existing|use|ask|automount)_|(password|token|user|username|name)_secret_key$|(^|_)old_pwd$|` +
		`initial_cluster_token$`)
	// doubtfulName holds a secret about as often as it holds a name, so the value decides.
	doubtfulName = regexp.MustCompile(`(secret|credentials?|creds|(^|_)key|(^|_)auth|(^|_)salt)$`)
	publicName   = regexp.MustCompile(
		`(^|_)(pub|public|gpg|pgp|ssh|host|repo|apt|rpm|cache|topology|label|authorized|routing)_(\w+_)?key$`)
	possibleName = regexp.MustCompile(
		`(secret|signature|credentials?|(^|_|api|access|secret|auth)key(_?id)?|(^|_)sig|^(x_|basic_)?auth|^header)$`)
	// labelName is the key of a toleration or an affinity, or a Secret that is made elsewhere.
	labelName = regexp.MustCompile(`(^|\]_)key$|(topology_key|existing_secret)$`)

	// variantName is a secret's name, and then a word that tells it from others of its kind.
	variantName = regexp.MustCompile(`_(prod(uction)?|dev|stag(e|ing)|test|qa|uat|live|new|old|base|admin|root|` +
		`primary|secondary|replica|master|readonly|ro|rw)$`)
	// innerName has a secret's word before its end. Most such names describe a secret, so the value decides.
	innerName = regexp.MustCompile(`(^|_)(passw(or)?d|passphrase|token|secret)_`)
	// describingName ends in a word that says something about a secret, and is none itself.
	describingName = regexp.MustCompile(`_(name|key|id|uid|ref|file|path|dir|url|type|hash|checksum|version|` +
		`algorithm|method|class|pattern|regex|chars|format|env|var)$`)

	wordBreak = regexp.MustCompile(`([a-z\d])([A-Z])|([A-Z])([A-Z][a-z]{2})|[./ -]`)
	// nameSuffix says how a value is written, or which of several it is.
	nameSuffix = regexp.MustCompile(`(_(b64|base64|value|data|plain|string)|_?\d+)$`)
)

// snakeCase joins the words of a name in any case style by "_", in lower case.
func snakeCase(name string) string {
	name = strings.ToLower(wordBreak.ReplaceAllString(name, "${1}${3}_${2}${4}"))
	return nameSuffix.ReplaceAllString(name, "")
}

// IsName reports whether a literal value under this name is a secret, such as adminPassword or API_TOKEN.
func IsName(name string) bool { return isSecretName(snakeCase(name)) }

func isSecretName(snake string) bool {
	snake = variantName.ReplaceAllString(snake, "")
	return secretName.MatchString(snake) && !lookalikeName.MatchString(snake)
}

// MayBeName is wider than [IsName], for where a false find costs nothing. It also takes names such
// as pullSecret and header.
func MayBeName(name string) bool {
	snake := snakeCase(name)
	return isSecretName(snake) || possibleName.MatchString(snake) && !labelName.MatchString(snake)
}

var (
	// accessName holds what a vendor gives its customers to download with.
	accessName = regexp.MustCompile(`(entitlement|licen[cs]e|subscription|(^|_)(creds|pat|jwt))(_id|_code)?$`)
	// artifactName holds a part of an artifact's name, which may look random too.
	artifactName = regexp.MustCompile(`(^|_)(version|tag|commit|revision|digest|checksum|sha|repo|registry|host|` +
		`domain|bucket|url|name|arch)$`)
)

// MayBeVariable reports whether a variable may hold a secret, by its name or by the look of its value.
// A version, a host or a whole URL is none.
func MayBeVariable(name, value string) bool {
	snake := snakeCase(name)
	if strings.Contains(value, "://") {
		return false
	}
	if MayBeName(name) || accessName.MatchString(snake) {
		return true
	}
	isOpaque := looksRandom(value) || looksLikePassword(value) && !strings.Contains(value, ".")
	return !artifactName.MatchString(snake) && (isOpaque || innerName.MatchString(snake))
}

var secretEnding = regexp.MustCompile(`(?i)(password|passwd|token|secret|credentials?|auth|key)$`)

// EndsAsName is a quick and wide test of a name by its last letters, for a search that reads every key.
func EndsAsName(name string) bool { return secretEnding.MatchString(name) }
