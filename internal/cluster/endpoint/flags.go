package endpoint

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/text"
)

const (
	none       = "none"
	maxPEMSize = 32 << 10
)

// Flags are a command line's values, each URL[,ca=FILE][,user=NAME,password-file=FILE] or "none".
type Flags struct{ Registry, Files, Packages, Mirrors []string }

// With returns the choice with what the flags name in the place of what it had.
func (c Choice) With(flags Flags, stdin io.Reader) (Choice, error) {
	p := parser{stdin: stdin, passwords: map[string]string{}}
	changed := Choice{p.one("registry", flags.Registry, c.Registry), p.one("files", flags.Files, c.Files), p.one("packages", flags.Packages, c.Packages), c.Mirrors}
	if len(flags.Mirrors) > 0 {
		changed.Mirrors = p.list("mirror", flags.Mirrors)
	}
	if err := errors.Join(p.problems...); err != nil {
		return c, fault.Usage.Wrap(err)
	}
	return changed, nil
}

type parser struct {
	stdin io.Reader
	// passwords are by file, as standard input can be read only once.
	passwords map[string]string
	problems  []error
}

func (p *parser) one(flag string, values []string, present *Named) *Named {
	if len(values) == 0 {
		return present
	}
	if len(values) > 1 {
		p.problems = append(p.problems, fmt.Errorf("--%s names one server; for several, install the bundle on more sites and name each with --mirror", flag))
	}
	if named := p.list(flag, values); len(named) > 0 {
		return &named[0]
	}
	return nil
}

func (p *parser) list(flag string, values []string) (all []Named) {
	for _, value := range values {
		if strings.EqualFold(strings.TrimSpace(value), none) {
			continue
		}
		if n, err := p.parse(flag, value); err != nil {
			p.problems = append(p.problems, fmt.Errorf("--%s: %w", flag, err))
		} else if !slices.ContainsFunc(all, func(other Named) bool { return other.URL == n.URL }) {
			all = append(all, n)
		}
	}
	return all
}

// parse quotes no part of a value that could be a password.
func (p *parser) parse(flag, value string) (n Named, err error) {
	parts := strings.Split(value, ",")
	if n.URL, err = parseURL(flag, strings.TrimSpace(parts[0])); err != nil {
		return n, err
	}
	options := map[string]string{}
	for _, part := range parts[1:] {
		key, option, _ := strings.Cut(strings.TrimSpace(part), "=")
		if !slices.Contains([]string{"ca", "user", "password-file"}, key) || option == "" {
			return n, errors.New("after the URL come only ca=FILE, user=NAME and password-file=FILE")
		}
		options[key] = option
	}
	if file := options["ca"]; file != "" && strings.HasPrefix(n.URL, "http://") {
		return n, fmt.Errorf("%s has no TLS, and so no CA; write https://, or leave out ca=", n.URL)
	} else if file != "" {
		if n.CA, err = readCA(file); err != nil {
			return n, err
		}
	}
	file := options["password-file"]
	if n.User = options["user"]; (n.User == "") != (file == "") {
		return n, errors.New("a login needs both user=NAME and password-file=FILE")
	} else if n.User == "" {
		return n, nil
	}
	if _, read := p.passwords[file]; !read {
		if p.passwords[file], err = secret.ReadPassword(file, p.stdin); err != nil {
			return n, err
		}
	}
	n.password = p.passwords[file]
	return n, secret.Login{User: n.User, Password: n.password}.Check()
}

// The URL goes into apt's, dnf's and the runtimes' files, each with its own idea of quoting.
var plainURL = regexp.MustCompile(`^https?://([a-z0-9][a-z0-9.-]*|\[[0-9a-f:.]+\])(:\d{1,5})?(/[\w~-][\w.~-]*)*$`)

func parseURL(flag, given string) (string, error) {
	if !strings.Contains(given, "://") {
		given = "https://" + given
	}
	u, err := url.Parse(strings.TrimRight(given, "/"))
	switch {
	case strings.Contains(given, "@"):
		return "", errors.New("a login in the URL would show in the list of processes; write URL,user=NAME,password-file=FILE")
	case err == nil:
		u.Host = strings.TrimSuffix(strings.ToLower(u.Host), map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	}
	if err != nil || !plainURL.MatchString(u.String()) {
		return "", errors.New("give a URL such as https://HOST:PORT/PATH, with only letters, digits and _.~- in its path")
	}
	if flag == "mirror" && u.Path != "" {
		return "", fmt.Errorf("%s is not the root of a site; leave out the path, or name a published directory with --files and --packages", u)
	}
	if flag == "registry" {
		if image, err := layout.ParseImage(u.Host + u.Path + "/a/b"); err != nil || image.Registry != u.Host {
			return "", fmt.Errorf("%s cannot begin an image's name; give a host with a dot or a port, and a path in lower case", u)
		}
	}
	return u.String(), nil
}

// readCA returns only the certificates in a file, as the result goes to every node.
func readCA(path string) (string, error) {
	data, err := text.ReadFile(path, maxPEMSize)
	if err != nil {
		return "", err
	}
	var ca []byte
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if _, err := x509.ParseCertificate(block.Bytes); err == nil {
			ca = append(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: block.Bytes})...)
		}
	}
	if ca == nil {
		return "", fmt.Errorf("%s holds no PEM certificate; a site has its CA at /ca.crt", path)
	}
	return string(ca), nil
}
