package web

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
)

// ownAddress stands for a registry's IP address in the URL of its token service.
const ownAddress = "registry-address.invalid"

// AllowOwnTokenService lets a registry that is named by its IP address have its token service on another port of
// that address, as GitLab's has. The registry library refuses a token service at any private address but the
// registry's own port, so it is shown a name, which leads to the registry's address and nowhere else.
func AllowOwnTokenService(registry string, next http.RoundTripper) http.RoundTripper {
	address := (&url.URL{Host: registry}).Hostname()
	if _, err := netip.ParseAddr(address); err != nil {
		return next
	}
	realm := regexp.MustCompile(`(?i)(\brealm="https?://)\[?` + regexp.QuoteMeta(address) + `\]?((:\d+)?[/?"])`)
	return &ownTokenService{address: address, realm: realm, next: next}
}

type ownTokenService struct {
	address string
	realm   *regexp.Regexp
	next    http.RoundTripper
}

func (s *ownTokenService) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Hostname() == ownAddress {
		request = request.Clone(request.Context())
		request.URL.Host = strings.TrimSuffix(net.JoinHostPort(s.address, request.URL.Port()), ":")
		request.Host = request.URL.Host
	}
	response, err := s.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	challenges := response.Header.Values("WWW-Authenticate")
	for i, challenge := range challenges {
		challenges[i] = s.realm.ReplaceAllString(challenge, "${1}"+ownAddress+"${2}")
	}
	return response, nil
}
