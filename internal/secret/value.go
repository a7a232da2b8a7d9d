package secret

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// reference stands for what a template fills in.
const reference = "${_}"

var (
	// filledIn is a part of a value that a template or a shell supplies.
	filledIn = regexp.MustCompile(`\$[{(]|\{[{%]|^\x60|%(\(\w+\))?s$|^\{\w*\}$|` +
		`(^|[/:=\s"'])\$([A-Z_][A-Z\d_]*|[a-zA-Z_.]+|[\d@*])($|[^\w$])`)
	// placeholder is a switch, a mark to be replaced, or the scheme before a header's credential.
	placeholder = regexp.MustCompile(`^\W*(?i:true|false|yes|no|on|off|[01]|null|nil|none|always|on_create|enabled|` +
		`disabled|required|optional|basic|bearer|token|apikey|x{3,}|redacted|placeholder)?\W*$|` +
		`^<[^>]*(>|$)|^__\w+__$|^(REPLACE|CHANGE|YOUR)_[A-Z_]+$|(?i:(change|replace)[_-]?me|enter\w+here)$|^replace-|` +
		`^ceph-key-(admin|user)$|` +
		`^(\$ANSIBLE_VAULT;|!vault|ENC\[)`)
	filePath = regexp.MustCompile(`^(\.{0,2}|~)/[\w./@*-]*$|^[a-z][\w./-]*\.(pem|key|crt|json|ya?ml|txt)$`)
	// slashedWord starts as a path does, but is one word with a capital or a digit in it.
	slashedWord = regexp.MustCompile(`^/[a-z]*[A-Z\d][^/.]*$`)
	// wholeVariable is a reference as Kubernetes, a shell or a template of ours would write it.
	wholeVariable = regexp.MustCompile(`\$\{[^{}]+\}|\$\([A-Z_][A-Z\d_]*\)|^\$[A-Z_][A-Z\d_]*$`)
	// bgpPeer is ADDRESS:AS:PASSWORD:MULTIHOP, as kube-vip takes it.
	bgpPeer    = regexp.MustCompile(`(?:^|,)(?:\[[\da-fA-F:]+\]|[\d.]+):\d+:([^:,]+)(?::|$)`)
	idSuffix   = regexp.MustCompile(`(?i)[_-]?id$`)
	objectName = regexp.MustCompile(`^([a-z\d][a-z\d.-]*/)?[a-z\d][a-z\d._-]*$`)
	plainWords = regexp.MustCompile(`^[A-Za-z_./-]+$|\s`)
	encoded    = regexp.MustCompile(`^[A-Za-z\d+/_-]{20,}={0,2}$`)
	digitRun   = regexp.MustCompile(`[A-Za-z]\d`)
	loginPair  = regexp.MustCompile(`^[\w.@-]+:[[:graph:]]+$`)
)

// isPlaceholder reports whether a value is filled in later, is a switch, or says where the secret is.
func isPlaceholder(value string) bool {
	if filledIn.MatchString(value) || placeholder.MatchString(value) {
		return true
	}
	return filePath.MatchString(value) && !looksRandom(value) && !slashedWord.MatchString(value)
}

// looksRandom reports whether a value is hex or base64 in which letters and digits mix, as they do not in words.
func looksRandom(value string) bool {
	return encoded.MatchString(value) && len(digitRun.FindAllString(value, 3)) == 3
}

// looksLikePassword reports whether a value is one word of capitals, small letters and digits, as a password is.
func looksLikePassword(value string) bool {
	const shortest = 8
	has := func(class func(rune) bool) bool { return strings.ContainsFunc(value, class) }
	isMixed := has(unicode.IsUpper) && has(unicode.IsLower) && has(unicode.IsDigit)
	return len(value) >= shortest && isMixed && !strings.ContainsAny(value, " \n/:=")
}

// withPlainDollars returns a value for where no shell reads it, so that most "$" are only characters.
func withPlainDollars(value string) string {
	if wholeVariable.MatchString(value) {
		return value
	}
	return strings.ReplaceAll(value, "$", "S")
}

// decodeBase64 returns nil for a value that is not base64.
func decodeBase64(value string) []byte {
	decoded, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(value), ""))
	if err != nil {
		return nil
	}
	return decoded
}

// isCredential judges a value by its name.
func isCredential(name, value string) bool {
	snake := snakeCase(name)
	value = strings.TrimSpace(value)
	switch {
	case isSecretName(snake):
		// A chart's secretKey is often the name of a key in a Secret.
		namesKey := strings.HasSuffix(name, "Key") && plainWords.MatchString(value) &&
			IsName(idSuffix.ReplaceAllString(value, ""))
		return !isPlaceholder(value) && !namesKey
	case strings.HasSuffix(snake, "peers"):
		return slices.ContainsFunc(bgpPeer.FindAllStringSubmatch(value, -1), func(peer []string) bool {
			return !isPlaceholder(peer[1])
		})
	case innerName.MatchString(snake) && !describingName.MatchString(snake) && looksLikePassword(value):
		return !isPlaceholder(value)
	case !doubtfulName.MatchString(snake) || publicName.MatchString(snake) || isPlaceholder(value):
		return false
	case strings.HasSuffix(snake, "secret"):
		return looksRandom(value) || !objectName.MatchString(value) && !plainWords.MatchString(value)
	case strings.HasSuffix(snake, "key"):
		return looksRandom(value) || snake != "key" && strings.HasPrefix(value, "LS0tLS1CRUdJTi") // "-----BEGIN"
	}
	return looksRandom(value) || loginPair.MatchString(value) || loginPair.Match(decodeBase64(value))
}
