// Package endpoint keeps the servers that a user names for nodes to fetch from, besides the site.
package endpoint

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/site"
	"github.com/spraycan/spraycan/overrides"
)

const loginSuffix = ".login"

// Named is one server. Its password is in a file of its own.
type Named struct {
	URL  string `json:"url"`
	CA   string `json:"ca,omitempty"`
	User string `json:"user,omitempty"`
	// password is set from when it is given until it is kept.
	password string
}

// Choice is all that a user names. The site serves the rest.
type Choice struct {
	Registry *Named  `json:"registry,omitempty"`
	Files    *Named  `json:"files,omitempty"`
	Packages *Named  `json:"packages,omitempty"`
	Mirrors  []Named `json:"mirrors,omitempty"`
}

// each visits every server, with the name of its flag.
func (c Choice) each(visit func(flag string, n Named)) {
	for i, n := range []*Named{c.Registry, c.Files, c.Packages} {
		if n != nil {
			visit([]string{"registry", "files", "packages"}[i], *n)
		}
	}
	for _, n := range c.Mirrors {
		visit("mirror", n)
	}
}

// HasLogin reports whether any of the servers has one.
func (c Choice) HasLogin() (has bool) {
	c.each(func(_ string, n Named) { has = has || n.User != "" })
	return has
}

// Print writes a row of two cells for each server.
func (c Choice) Print(table io.Writer) {
	c.each(func(flag string, n Named) {
		notes := []string{n.URL}
		if n.CA != "" {
			notes = append(notes, "with its CA")
		}
		if n.User != "" {
			notes = append(notes, "as "+n.User)
		}
		fmt.Fprintf(table, "%s\t%s\n", flag, strings.Join(notes, ", "))
	})
}

func (n Named) loginFile(dir string) string {
	return filepath.Join(dir, fmt.Sprintf("%.8x%s", sha256.Sum256([]byte(n.URL+" "+n.User)), loginSuffix))
}

// Keep writes the new logins into dir, calls commit, and then deletes those that are no longer named.
func (c Choice) Keep(dir string, commit func() error) error {
	var problems []error
	var wanted []string
	c.each(func(_ string, n Named) {
		if wanted = append(wanted, n.loginFile(dir)); n.password != "" {
			line := secret.Login{User: n.User, Password: n.password}.Line()
			problems = append(problems, os.MkdirAll(dir, 0o700), fileio.WriteFileAtomic(n.loginFile(dir), line, 0o600))
		}
	})
	if err := errors.Join(problems...); err != nil {
		return err
	}
	if err := commit(); err != nil {
		return err
	}
	entries, _ := os.ReadDir(dir) // There need be none.
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); strings.HasSuffix(path, loginSuffix) && !slices.Contains(wanted, path) {
			problems = append(problems, os.Remove(path))
		}
	}
	return errors.Join(problems...)
}

// Resolve adds the site, and the logins that are kept in dir.
func (c Choice) Resolve(s *site.Site, dir string) (overrides.Endpoints, error) {
	own, err := ofSite(s)
	problems := []error{err}
	resolved := overrides.Endpoints{Sites: []overrides.Endpoint{own}}
	services := map[string]**overrides.Endpoint{"registry": &resolved.Registry, "files": &resolved.Files, "packages": &resolved.Packages}
	c.each(func(flag string, n Named) {
		e, err := n.resolve(dir)
		switch {
		case err != nil:
			problems = append(problems, fmt.Errorf("the login of %s is lost: %w; give --%s again", n.URL, err, flag))
		case flag == "registry" && slices.Contains(s.URLs(), n.URL):
			problems = append(problems, fault.Usage.Errorf("--registry %s is this site, which serves whatever is not named; pass --registry none", n.URL))
		case flag != "mirror":
			*services[flag] = &e
		case !slices.Contains(s.URLs(), n.URL): // So every site can be given the same list.
			resolved.Sites = append(resolved.Sites, e)
		}
	})
	return resolved, errors.Join(problems...)
}

func (n Named) resolve(dir string) (e overrides.Endpoint, err error) {
	e = overrides.Endpoint{URL: n.URL, CA: n.CA, User: n.User, Password: n.password}
	if n.User == "" {
		return e, nil
	}
	if e.LoginFile = n.loginFile(dir); n.password == "" {
		var kept secret.Login
		kept, err = secret.LoadLogin(e.LoginFile)
		e.Password = kept.Password
	}
	return e, err
}

func ofSite(s *site.Site) (overrides.Endpoint, error) {
	ca, err := s.CA()
	own := overrides.Endpoint{URL: s.URL(), CA: string(ca)}
	if name := s.NodesAccount(); err == nil && name != "" {
		var nodes secret.Login
		nodes, err = s.Login(name)
		own.User, own.Password, own.LoginFile = nodes.User, nodes.Password, s.LoginFile(name)
	}
	return own, err
}
