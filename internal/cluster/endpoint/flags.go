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
	changed := Choice{
		Registry: p.one("registry", flags.Registry, c.Registry),
		Files:    p.one("files", flags.Files, c.Files),
		Packages: p.one("packages", flags.Packages, c.Packages),
		Mirrors:  c.Mirrors,
	}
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
		p.problems = append(p.problems, fmt.Errorf("--%s names one server; "+
			"for several, install the bundle on more sites and name each with --mirror", flag))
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

// parse reads one value of a flag. Its errors quote no part that could be a password.
func (p *parser) parse(flag, value string) (Named, error) {
	parts := strings.Split(value, ",")
	address, err := parseURL(flag, strings.TrimSpace(parts[0]))
	if err != nil {
		return Named{}, err
	}
	options := map[string]string{}
	for _, part := range parts[1:] {
		key, option, _ := strings.Cut(strings.TrimSpace(part), "=")
		if !slices.Contains([]string{"ca", "user", "password-file"}, key) || option == "" {
			return Named{}, errors.New("after the URL come only ca=FILE, user=NAME and password-file=FILE")
		}
		options[key] = option
	}
	n := Named{URL: address, User: options["user"]}
	if file := options["ca"]; file != "" {
		if strings.HasPrefix(n.URL, "http://") {
			return n, fmt.Errorf("%s has no TLS, and so no CA; write https://, or leave out ca=", n.URL)
		}
		n.CA, err = readCA(file)
		if err != nil {
			return n, err
		}
	}
	file := options["password-file"]
	if n.User == "" && file == "" {
		return n, nil
	}
	if n.User == "" || file == "" {
		return n, errors.New("a login needs both user=NAME and password-file=FILE")
	}
	n.password, err = p.readPassword(file)
	if err != nil {
		return n, err
	}
	return n, secret.Login{User: n.User, Password: n.password}.Check()
}

func (p *parser) readPassword(file string) (string, error) {
	if password, ok := p.passwords[file]; ok {
		return password, nil
	}
	password, err := secret.ReadPassword(file, p.stdin)
	if err == nil {
		p.passwords[file] = password
	}
	return password, err
}

// plainURL matches a URL that needs no quoting in the files of apt, dnf and the runtimes.
var plainURL = regexp.MustCompile(`^https?://([a-z0-9][a-z0-9.-]*|\[[0-9a-f:.]+\])(:\d{1,5})?(/[\w~-][\w.~-]*)*$`)

func parseURL(flag, given string) (string, error) {
	if !strings.Contains(given, "://") {
		given = "https://" + given
	}
	if strings.Contains(given, "@") {
		return "", errors.New("a login in the URL would show in the list of processes; " +
			"write URL,user=NAME,password-file=FILE")
	}
	u, err := url.Parse(strings.TrimRight(given, "/"))
	if err == nil {
		defaultPorts := map[string]string{"http": ":80", "https": ":443"}
		u.Host = strings.TrimSuffix(strings.ToLower(u.Host), defaultPorts[u.Scheme])
	}
	if err != nil || !plainURL.MatchString(u.String()) {
		return "", errors.New("give a URL such as https://HOST:PORT/PATH, " +
			"with only letters, digits and _.~- in its path")
	}
	if flag == "mirror" && u.Path != "" {
		return "", fmt.Errorf("%s is not the root of a site; "+
			"leave out the path, or name a published directory with --files and --packages", u)
	}
	if flag == "registry" {
		if image, err := layout.ParseImage(u.Host + u.Path + "/a/b"); err != nil || image.Registry != u.Host {
			return "", fmt.Errorf("%s cannot begin an image's name; "+
				"give a host with a dot or a port, and a path in lower case", u)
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
