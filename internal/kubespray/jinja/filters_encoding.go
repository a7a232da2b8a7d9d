package jinja

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"
)

var encodingFilters = builtins{
	"b64encode":    onText(func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }),
	"b64decode":    define("", base64Decode),
	"hash":         define("hashtype", func(c *call) Value { return digest(c.strOr(0, "sha1"), c.inputText()) }),
	"checksum":     onText(func(s string) string { return digest("sha1", s) }),
	"sha1":         onText(func(s string) string { return digest("sha1", s) }),
	"md5":          onText(func(s string) string { return digest("md5", s) }),
	"urlsplit":     define("query", urlSplit),
	"urlencode":    define("", urlEncode),
	"to_json":      toJSON(nil, false),
	"to_nice_json": toJSON(int64(4), true),
	"from_json":    define("", fromJSON),
	"json_query":   define("expr", jsonQuery),
	"to_yaml":      toYAML(2, true),
	"to_nice_yaml": toYAML(4, false),
	"from_yaml":    define("", fromYAML),
}

func base64Decode(c *call) Value {
	data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(c.inputText()), ""))
	if err != nil {
		panic(c.failf("%w", err))
	}
	if !utf8.Valid(data) {
		panic(unsupported("b64decode of binary data"))
	}
	return string(data)
}

var hashes = map[string]func() hash.Hash{
	"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224,
	"sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
}

func digest(algorithm, s string) string {
	newHash, ok := hashes[algorithm]
	if !ok {
		panic(unsupported("the hash %q", algorithm))
	}
	h := newHash()
	h.Write([]byte(s))
	return hex.EncodeToString(h.Sum(nil))
}

// Unlike net/url, Python splits any text and decodes none of it.
var (
	urlParts = regexp.MustCompile(`(?s)^(?:([a-zA-Z][a-zA-Z\d+.-]*):)?(?://([^/?#]*))?` +
		`([^?#]*)(?:\?([^#]*))?(?:#(.*))?$`)
	netlocParts = regexp.MustCompile(`(?s)^(?:(.*)@)?(?:\[([^\]]*)\]|([^:]*))(?::(.*))?`)
)

func urlSplit(c *call) Value {
	u := urlParts.FindStringSubmatch(c.inputString())
	n := netlocParts.FindStringSubmatch(u[2])
	var host, port, username, password Value
	if name := n[2] + n[3]; name != "" {
		host = strings.ToLower(name)
	}
	if n[4] != "" {
		port = toInt(n[4], 10, nil)
		if !isDigits(n[4]) || compare(port, int64(65535)) > 0 {
			panic(c.failf("the port is not a number from 0 to 65535"))
		}
	}
	if strings.Contains(u[2], "@") {
		user, secret, hasSecret := strings.Cut(n[1], ":")
		username = user
		if hasSecret {
			password = secret
		}
	}
	parts := NewDict("fragment", u[5], "hostname", host, "netloc", u[2], "password", password, "path", u[3],
		"port", port, "query", u[4], "scheme", strings.ToLower(u[1]), "username", username)
	if c.strOr(0, "") == "" {
		return parts
	}
	part, ok := parts.Get(c.str(0))
	if !ok {
		panic(c.failf("a URL has no part %q", c.str(0)))
	}
	return part
}

func urlEncode(c *call) Value {
	if _, isSequence := AsList(c.input); !isSequence && !isDict(c.input) {
		return strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(c.inputText()))
	}
	return strings.Join(mapItems(c.pairsOf(c.input), func(pair [2]Value) string {
		return url.QueryEscape(text(pair[0])) + "=" + url.QueryEscape(text(pair[1]))
	}), "&")
}
