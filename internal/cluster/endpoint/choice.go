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
	"github.com/spraycan/spraycan/internal/text"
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

// server is a named server with the flag that names it.
type server struct {
	Named
	flag string
}

func (c Choice) servers() (all []server) {
	add := func(flag string, n *Named) {
		if n != nil {
			all = append(all, server{*n, flag})
		}
	}
	add("registry", c.Registry)
	add("files", c.Files)
	add("packages", c.Packages)
	for _, mirror := range c.Mirrors {
		add("mirror", &mirror)
	}
	return all
}

// HasLogin reports whether any of the servers needs a login.
func (c Choice) HasLogin() bool {
	return slices.ContainsFunc(c.servers(), func(s server) bool { return s.User != "" })
}

// Print writes a row of two cells for each server.
func (c Choice) Print(table io.Writer) {
	for _, s := range c.servers() {
		notes := []string{s.URL}
		if s.CA != "" {
			notes = append(notes, "with its CA")
		}
		if s.User != "" {
			notes = append(notes, "as "+s.User)
		}
		fmt.Fprintf(table, "%s\t%s\n", s.flag, text.Printable(strings.Join(notes, ", ")))
	}
}

func (n Named) loginFile(dir string) string {
	return filepath.Join(dir, fmt.Sprintf("%.8x%s", sha256.Sum256([]byte(n.URL+" "+n.User)), loginSuffix))
}

// SaveLogins writes the new logins into dir, calls commit, and then deletes those that are no longer named.
func (c Choice) SaveLogins(dir string, commit func() error) error {
	var wanted []string
	for _, s := range c.servers() {
		wanted = append(wanted, s.loginFile(dir))
		if err := s.saveLogin(dir); err != nil {
			return err
		}
	}
	if err := commit(); err != nil {
		return err
	}
	var problems []error
	entries, _ := os.ReadDir(dir) // There need be none.
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if strings.HasSuffix(path, loginSuffix) && !slices.Contains(wanted, path) {
			problems = append(problems, os.Remove(path))
		}
	}
	return errors.Join(problems...)
}

func (n Named) saveLogin(dir string) error {
	if n.password == "" {
		return nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	login := secret.Login{User: n.User, Password: n.password}
	return fileio.WriteFileAtomic(n.loginFile(dir), login.Line(), 0o600)
}

// Resolve returns the endpoints that nodes use: the site, and the named servers with the logins in dir.
func (c Choice) Resolve(s *site.Site, dir string) (overrides.Endpoints, error) {
	own, err := ofSite(s)
	problems := []error{err}
	resolved := overrides.Endpoints{Sites: []overrides.Endpoint{own}}
	for _, named := range c.servers() {
		e, err := named.resolve(dir)
		isThisSite := slices.Contains(s.URLs(), e.URL)
		switch {
		case err != nil:
			err = fmt.Errorf("the login of %s is lost: %w; give --%s again", e.URL, err, named.flag)
		case named.flag == "registry" && isThisSite:
			err = fault.Usage.Errorf("--registry %s is this site, which serves whatever is not named; "+
				"pass --registry none", e.URL)
		case named.flag == "registry":
			resolved.Registry = &e
		case named.flag == "files":
			resolved.Files = &e
		case named.flag == "packages":
			resolved.Packages = &e
		case !isThisSite: // So every site can be given the same list of mirrors.
			resolved.Sites = append(resolved.Sites, e)
		}
		problems = append(problems, err)
	}
	return resolved, errors.Join(problems...)
}

func (n Named) resolve(dir string) (overrides.Endpoint, error) {
	e := overrides.Endpoint{URL: n.URL, CA: n.CA, User: n.User, Password: n.password}
	if n.User == "" {
		return e, nil
	}
	e.LoginFile = n.loginFile(dir)
	if n.password != "" {
		return e, nil
	}
	saved, err := secret.LoadLogin(e.LoginFile)
	e.Password = saved.Password
	return e, err
}

func ofSite(s *site.Site) (overrides.Endpoint, error) {
	ca, err := s.CA()
	own := overrides.Endpoint{URL: s.URL(), CA: string(ca)}
	if name := s.NodesAccount(); err == nil && name != "" {
		var nodes secret.Login
		nodes, err = s.Login(name)
		own.User = nodes.User
		own.Password = nodes.Password
		own.LoginFile = s.LoginFile(name)
	}
	return own, err
}
