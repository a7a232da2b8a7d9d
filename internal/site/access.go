package site

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"time"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/text"
)

const (
	// Passwords lie among the environments, which operators can read and the service cannot.
	passwordPrefix = environmentsDir + "/.login-"
	shortest       = 8
	maxLoginSize   = 16 << 10
)

var accountName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,62}$`)

// Account is a login that the site accepts. A site with none is open to all.
type Account struct {
	Name  string    `json:"name"`
	Added time.Time `json:"added"`
	// ForNodes is set on the one that nodes are given.
	ForNodes bool `json:"forNodes"`
}

// Accounts are in the order in which they were added.
func (s *Site) Accounts() []Account { return append([]Account{}, s.state.Accounts...) }

// NodesAccount names the account that nodes are given, and is empty for an open site.
func (s *Site) NodesAccount() string {
	if i := slices.IndexFunc(s.state.Accounts, func(a Account) bool { return a.ForNodes }); i >= 0 {
		return s.state.Accounts[i].Name
	}
	return ""
}

// LoginFile is where an account's [secret.Login.Line] is.
func (s *Site) LoginFile(name string) string { return s.path(passwordPrefix + name) }

// Login returns an account's password, to the site's owner and its operators.
func (s *Site) Login(name string) (secret.Login, error) {
	if _, err := s.findAccount(name); err != nil {
		return secret.Login{}, err
	}
	found, err := s.readLogin(name)
	if errors.Is(err, fs.ErrPermission) {
		return found, fmt.Errorf("the site asks for a login: %w; join the group that owns the site's environments directory, and log in again", err)
	} else if err != nil {
		return found, fmt.Errorf("the password of %s is lost: %w; replace it with `spraycan access add --for-nodes NEW`", name, err)
	}
	return found, nil
}

func (s *Site) readLogin(name string) (secret.Login, error) {
	file, err := s.openLogin(name)
	if err != nil {
		return secret.Login{}, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxLoginSize))
	if err != nil {
		return secret.Login{}, err
	}
	return secret.ParseLogin(file.Name(), data)
}

// openLogin refuses a link or a file that an operator has put in the place of a password.
func (s *Site) openLogin(name string) (*os.File, error) {
	file, err := openRegular(s.LoginFile(name), os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	var password, state syscall.Stat_t
	err = errors.Join(syscall.Fstat(int(file.Fd()), &password), syscall.Stat(s.path(stateFile), &state))
	if err == nil && password.Uid != 0 && password.Uid != state.Uid {
		err = fmt.Errorf("%s was not written by the site's owner", file.Name())
	} else if err == nil && password.Nlink != 1 {
		err = fmt.Errorf("%s is a hard link to another file", file.Name())
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

func (s *Site) shareLogin(name string, group int) error {
	file, err := s.openLogin(name)
	if err != nil {
		return nil // Whoever needs the login is told why it cannot be read.
	}
	defer file.Close()
	return file.Chown(-1, group)
}

func (s *Site) findAccount(name string) (int, error) {
	var names []string
	for i, account := range s.state.Accounts {
		if account.Name == name {
			return i, nil
		}
		names = append(names, account.Name)
	}
	return 0, fault.Usage.Errorf("the site has no such login%s; see `spraycan access list`", text.DidYouMean(name, names))
}

// AddAccount has the site accept a login. The first closes the site, and is the nodes'.
func (s *Site) AddAccount(added secret.Login, forNodes bool) error {
	if !accountName.MatchString(added.User) {
		return fault.Usage.Errorf("a login's name has up to 63 letters, digits, '.', '_' and '-'; give a password with --password-file")
	}
	if err := added.Check(); err != nil {
		return err
	}
	if len(added.Password) < shortest {
		return fault.Usage.Errorf("the password of %s has under %d characters; choose a longer one", added.User, shortest)
	}
	return s.changeAccounts(func(keys Gate) error {
		if _, err := s.findAccount(added.User); err == nil {
			return fault.Usage.Errorf("the site has the login %s already, and nodes may depend on it; add one of another name, deploy, and then remove %[1]s", added.User)
		}
		forNodes = forNodes || len(s.state.Accounts) == 0
		for i := range s.state.Accounts {
			s.state.Accounts[i].ForNodes = s.state.Accounts[i].ForNodes && !forNodes
		}
		s.state.Accounts = append(s.state.Accounts, Account{added.User, time.Now().UTC().Truncate(time.Second), forNodes})
		keys[added.User] = newVerifier(rand.Text(), added.Password)
		if err := fileio.WriteFileAtomic(s.LoginFile(added.User), added.Line(), 0o640); err != nil {
			return err
		}
		return s.writeGate(keys)
	})
}

// RemoveAccount refuses the nodes' account, so it never opens the site.
func (s *Site) RemoveAccount(name string) error {
	return s.changeAccounts(func(Gate) error {
		i, err := s.findAccount(name)
		if err != nil {
			return err
		}
		if s.state.Accounts[i].ForNodes {
			return fault.Usage.Errorf("%s is the login that nodes are given; first run `spraycan access add --for-nodes NEW` and deploy, or open the site with `spraycan access off`", name)
		}
		s.state.Accounts = slices.Delete(s.state.Accounts, i, i+1)
		return nil
	})
}

// RemoveAccounts opens the site to all.
func (s *Site) RemoveAccounts() error {
	return s.changeAccounts(func(Gate) error {
		s.state.Accounts = nil
		return nil
	})
}

// changeAccounts saves what change makes of the accounts, and then deletes the passwords of any others.
func (s *Site) changeAccounts(change func(Gate) error) error {
	unlock, err := s.lock()
	if err != nil {
		return err
	}
	defer unlock()
	if err := s.load(); err != nil {
		return err
	}
	// The passwords are the original, so any change mends the server's copy.
	keys, _ := s.Gate()
	for _, account := range s.state.Accounts {
		if _, ok := keys[account.Name]; !ok {
			if known, err := s.Login(account.Name); err == nil {
				keys[account.Name] = newVerifier(rand.Text(), known.Password)
			}
		}
	}
	if err := errors.Join(s.makeLayout(), s.writeGate(keys)); err != nil {
		return err
	}
	if err := change(keys); err != nil {
		return err
	}
	if err := s.save(); err != nil {
		return err
	}
	entries, err := os.ReadDir(s.EnvironmentsDir())
	problems := []error{err}
	for _, entry := range entries {
		path := filepath.Join(s.EnvironmentsDir(), entry.Name())
		isPassword, _ := filepath.Match(filepath.Base(passwordPrefix)+"*", entry.Name()) // The pattern is valid.
		if isPassword && !slices.ContainsFunc(s.state.Accounts, func(a Account) bool { return s.LoginFile(a.Name) == path }) {
			problems = append(problems, os.Remove(path))
		}
	}
	keys, _ = s.Gate()
	return errors.Join(append(problems, s.writeGate(keys))...)
}

// ShareLogins completes [Site.Share] for logins that are older than the service. Later ones get
// their directory's group.
func (s *Site) ShareLogins(owners Owners) error {
	if len(s.state.Accounts) == 0 {
		return nil
	}
	problems := []error{os.Lchown(s.path(gateFile), -1, owners.ServiceGroup)}
	for _, account := range s.state.Accounts {
		problems = append(problems, s.shareLogin(account.Name, owners.OperatorsGroup))
	}
	return errors.Join(slices.DeleteFunc(problems, func(err error) bool { return errors.Is(err, fs.ErrNotExist) })...)
}
