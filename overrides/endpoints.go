package overrides

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/layout"
)

// Endpoint is a server that nodes fetch from.
type Endpoint struct {
	// URL has no slash at its end, such as "https://10.0.0.5:8443".
	// A registry's path is the prefix of its repositories.
	URL string
	// CA is the PEM that nodes must trust, if any.
	CA string
	// User and Password are its login, if it asks for one. The overrides never hold the password:
	// Ansible reads it from LoginFile, which has the one line "USER:PASSWORD".
	User, Password, LoginFile string
}

// String leaves out the login.
func (e Endpoint) String() string { return e.URL }

// Endpoints say where nodes get each service.
type Endpoints struct {
	// Sites has the site, and then its mirrors.
	Sites []Endpoint
	// Registry, Files and Packages, where set, serve in the place of the sites. Charts go with files.
	Registry, Files, Packages *Endpoint
}

func (e Endpoints) orSites(named *Endpoint) []Endpoint {
	if named != nil {
		return []Endpoint{*named}
	}
	return e.Sites
}

// ForImages are tried in order.
func (e Endpoints) ForImages() []Endpoint { return e.orSites(e.Registry) }

// ForPackages are tried in order.
func (e Endpoints) ForPackages() []Endpoint { return e.orSites(e.Packages) }

// ForFiles is only one, as kubespray has one URL for a download.
func (e Endpoints) ForFiles() Endpoint { return e.orSites(e.Files)[0] }

// forChartImages is the registry for charts. helm has no mirrors either, so among sites it is that of the files.
func (e Endpoints) forChartImages() Endpoint {
	if slices.Contains(e.ForImages(), e.ForFiles()) {
		return e.ForFiles()
	}
	return e.ForImages()[0]
}

// All has each endpoint once, the site first.
func (e Endpoints) All() (all []Endpoint) {
	for _, endpoint := range slices.Concat(e.Sites, e.ForImages(), e.ForPackages(), e.orSites(e.Files)) {
		if !slices.Contains(all, endpoint) {
			all = append(all, endpoint)
		}
	}
	return all
}

// ImagePrefix is what goes before an image's registry to name it on one of [Endpoints.ForImages],
// for a bundle such as "prod/3".
func (e Endpoints) ImagePrefix(on Endpoint, bundle string) string {
	if e.Registry != nil {
		return withoutScheme(on.URL) + "/"
	}
	return withoutScheme(on.URL) + layout.BundlePath(bundle) + "/"
}

func (e Endpoints) check() error {
	if len(e.Sites) == 0 {
		return errors.New("the overrides need a site")
	}
	for _, endpoint := range e.All() {
		if parsed, err := url.Parse(endpoint.URL); err != nil || parsed.Host == "" || parsed.User != nil {
			return fmt.Errorf("the address %q is not a URL", withoutScheme(endpoint.URL))
		}
		if strings.ContainsAny(endpoint.LoginFile, `\{'`) {
			return fmt.Errorf("the path %s has a brace, a quote or a backslash, so Ansible cannot read "+
				"the login in it; use another directory", endpoint.LoginFile)
		}
	}
	return nil
}

func (e Endpoint) host() string { return registryOf(e.URL) }

func (e Endpoint) hostname() string { return (&url.URL{Host: e.host()}).Hostname() }

func (e Endpoint) isIPv6() bool { return strings.HasPrefix(e.host(), "[") }

func (e Endpoint) plainHTTP() bool { return strings.HasPrefix(e.URL, "http://") }

// origin is the URL without its path.
func (e Endpoint) origin() string { return strings.TrimSuffix(e.URL, withoutScheme(e.URL)) + e.host() }

func (e Endpoint) hasLogin() bool { return e.User != "" }
