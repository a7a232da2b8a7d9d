package publish

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/web"
)

// stallTimeout leaves a server the time to commit a large upload.
const stallTimeout = 5 * time.Minute

func newNetwork(caFile string) (*http.Transport, error) {
	options := web.Options{Connections: parallel, StallTimeout: stallTimeout}
	if caFile != "" {
		roots, err := web.Roots(caFile)
		if err != nil {
			return nil, fmt.Errorf("--ca: %w", err)
		}
		options.Roots = roots
	}
	return web.NewTransport(options), nil
}

// parseLocation reads "[scheme://]host[/path]", and returns a path with no slash at either end.
// Its errors do not repeat the text, which may hold a secret.
func parseLocation(location string, plainHTTP bool) (*url.URL, error) {
	location = strings.TrimSpace(location)
	if !strings.Contains(location, "://") {
		if plainHTTP {
			location = "http://" + location
		} else {
			location = "https://" + location
		}
	}
	u, err := url.Parse(location)
	switch {
	case strings.ContainsAny(location, "@?#"):
		return nil, errors.New("it takes no login and no query; `spraycan publish --help` says where logins come from")
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https":
		return nil, errors.New("it is not of the form [https://]HOST[:PORT][/PATH]")
	}
	return &url.URL{Scheme: u.Scheme, Host: u.Host, Path: strings.Trim(u.Path, "/")}, nil
}

// explain adds the next step to an error that has a usual cure.
func explain(err error) error {
	if web.IsUnknownCA(err) {
		return fmt.Errorf("%w; for a company CA, pass its PEM file with --ca", err)
	}
	if web.SpeaksPlainHTTP(err) {
		return errors.New("the server speaks plain HTTP; if that is meant, name it with http://, or pass --plain-http")
	}
	return err
}
