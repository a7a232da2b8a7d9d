package site

import (
	"crypto/rand"
	"errors"
	"io"

	"github.com/spraycan/spraycan/internal/process"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/site/access"
	"github.com/spraycan/spraycan/internal/ui"
)

// hashesFile lies where the service can read it.
const hashesFile = tlsDir + "/logins.json"

func (s *Site) loginFiles() access.Files {
	return access.Files{PasswordDir: s.EnvironmentsDir(), HashesFile: s.path(hashesFile), OwnersFile: s.path(stateFile)}
}

// Accounts returns the logins that the site accepts.
func (s *Site) Accounts() access.Accounts { return append(access.Accounts{}, s.state.Accounts...) }

// NodesAccount names the account that nodes are given, and is empty for an open site.
func (s *Site) NodesAccount() string { return s.state.Accounts.ForNodes() }

// LoginFile is where an account's [secret.Login.Line] is.
func (s *Site) LoginFile(name string) string { return s.loginFiles().LoginFile(name) }

// Login returns an account's password, to the site's owner and its operators.
func (s *Site) Login(name string) (secret.Login, error) {
	if _, err := s.state.Accounts.Find(name); err != nil {
		return secret.Login{}, err
	}
	return s.loginFiles().Login(name)
}

// PasswordHashes returns what the server checks logins against. With an error, they accept no one.
func (s *Site) PasswordHashes() (access.Hashes, error) {
	return s.loginFiles().ReadHashes(s.state.Accounts)
}

// NewLogin is a login as the user asks for it.
type NewLogin struct {
	Name string
	// PasswordFile is "-" for Stdin, and empty for a random password.
	PasswordFile string
	Stdin        io.Reader
	ForNodes     bool
}

// AddLogin reads or makes a password, adds the account, and tells log what follows from that.
func (s *Site) AddLogin(wanted NewLogin, log *ui.Log) (err error) {
	login := secret.Login{User: wanted.Name, Password: rand.Text()}
	if wanted.PasswordFile != "" {
		login.Password, err = secret.ReadPassword(wanted.PasswordFile, wanted.Stdin)
		if err != nil {
			return err
		}
	}
	err = process.Shield(func() error { return s.AddAccount(login, wanted.ForNodes) })
	if err != nil {
		return err
	}
	if s.NodesAccount() == login.User {
		log.Printf("nodes get this login at the next `spraycan deploy`; until then, those without a login cannot pull")
	}
	if s.PlainHTTP() {
		log.Warnf("the site has no TLS, so passwords cross the network in clear")
	}
	return nil
}

// AddAccount has the site accept a login. The first closes the site, and is the nodes'.
func (s *Site) AddAccount(login secret.Login, forNodes bool) error {
	if err := access.CheckLogin(login); err != nil {
		return err
	}
	return s.changeAccounts(func(before access.Accounts) (access.Accounts, error) {
		after, err := before.With(login.User, forNodes)
		if err != nil {
			return nil, err
		}
		return after, s.loginFiles().Add(before, login)
	})
}

// RemoveAccount has the site refuse a login. That must not be the nodes'.
func (s *Site) RemoveAccount(name string) error {
	return s.changeAccounts(func(before access.Accounts) (access.Accounts, error) { return before.Without(name) })
}

// RemoveAccounts opens the site to all.
func (s *Site) RemoveAccounts() error {
	return s.changeAccounts(func(access.Accounts) (access.Accounts, error) { return nil, nil })
}

// changeAccounts saves what change makes of the accounts, and then deletes the passwords of any others.
func (s *Site) changeAccounts(change func(access.Accounts) (access.Accounts, error)) error {
	unlock, err := s.lock()
	if err != nil {
		return err
	}
	defer unlock()
	if err := s.load(); err != nil {
		return err
	}
	// Any change repairs the server's hashes, even one that is then refused.
	if err := errors.Join(s.makeLayout(), s.loginFiles().WriteHashes(s.state.Accounts)); err != nil {
		return err
	}
	accounts, err := change(s.state.Accounts)
	if err != nil {
		return err
	}
	s.state.Accounts = accounts
	if err := s.save(); err != nil {
		return err
	}
	return s.loginFiles().KeepOnly(accounts)
}
