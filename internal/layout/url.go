package layout

import (
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/spraycan/spraycan/internal/secret"
)

// FilePath returns where a site serves an upstream URL, below /files/: the host, the decoded
// and cleaned path and, if there is one, "?" and the raw query.
func FilePath(rawURL string) (string, error) {
	rawURL = secret.WithoutCredentials(rawURL)
	u, err := url.Parse(rawURL)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return "", fmt.Errorf("%q is not an http or https URL", rawURL)
	}
	name := u.Host + path.Clean("/"+u.Path)
	if u.RawQuery != "" {
		name += "?" + u.RawQuery
	}
	return name, nil
}

// Under reports whether a URL or image name lies below prefix, which is a host with an optional
// path. Schemes do not count, and only whole path segments match.
func Under(name, prefix string) bool {
	rest, ok := strings.CutPrefix(withoutScheme(name), strings.TrimRight(withoutScheme(prefix), "/"))
	return ok && (rest == "" || rest[0] == '/')
}

func withoutScheme(s string) string {
	s = secret.WithoutCredentials(s)
	return strings.TrimPrefix(strings.TrimPrefix(s, "https://"), "http://")
}
