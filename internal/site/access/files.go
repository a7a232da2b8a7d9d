package access

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/secret"
)

const (
	passwordPrefix = ".login-"
	maxLoginSize   = 16 << 10
)

// Files says where a site keeps its logins.
type Files struct {
	PasswordDir string
	HashesFile  string
	// OwnersFile is any file of the site's owner. A password must belong to that user, or to root.
	OwnersFile string
}

// IsPasswordFile reports whether a file in PasswordDir holds a password.
func IsPasswordFile(name string) bool { return strings.HasPrefix(name, passwordPrefix) }

// LoginFile is where an account's [secret.Login.Line] is.
func (f Files) LoginFile(name string) string {
	return filepath.Join(f.PasswordDir, passwordPrefix+name)
}

// Login returns an account's password, to the site's owner and its operators.
func (f Files) Login(name string) (secret.Login, error) {
	login, err := f.readLogin(name)
	if errors.Is(err, fs.ErrPermission) {
		return login, fmt.Errorf("the site asks for a login: %w; "+
			"join the group that owns the site's environments directory, and log in again", err)
	}
	if err != nil {
		return login, fmt.Errorf("the password of %s is lost: %w; "+
			"replace it with `spraycan access add --for-nodes NEW`", name, err)
	}
	return login, nil
}

func (f Files) readLogin(name string) (secret.Login, error) {
	file, err := f.openLogin(name)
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

// openLogin opens a password's file. It refuses a link or a file that an operator has put in its place.
func (f Files) openLogin(name string) (*os.File, error) {
	file, err := fileio.OpenRegular(f.LoginFile(name), os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	var password, owners syscall.Stat_t
	err = errors.Join(syscall.Fstat(int(file.Fd()), &password), syscall.Stat(f.OwnersFile, &owners))
	switch {
	case err != nil:
	case password.Uid != 0 && password.Uid != owners.Uid:
		err = fmt.Errorf("%s was not written by the site's owner", file.Name())
	case password.Nlink != 1:
		err = fmt.Errorf("%s is a hard link to another file", file.Name())
	default:
		return file, nil
	}
	file.Close()
	return nil, err
}

// Add writes the password of a new login, and its hash beside those of the others.
func (f Files) Add(others Accounts, login secret.Login) error {
	hashes, err := f.ReadHashes(others)
	if err != nil {
		return err
	}
	hashes[login.User] = hashPassword(rand.Text(), login.Password)
	if err := fileio.WriteFileAtomic(f.LoginFile(login.User), login.Line(), 0o640); err != nil {
		return err
	}
	return f.save(hashes)
}

// KeepOnly deletes the passwords and hashes of all but these accounts.
func (f Files) KeepOnly(accounts Accounts) error {
	entries, err := os.ReadDir(f.PasswordDir)
	problems := []error{err}
	for _, entry := range entries {
		name, isPassword := strings.CutPrefix(entry.Name(), passwordPrefix)
		if isPassword && !accounts.has(name) {
			problems = append(problems, os.Remove(f.LoginFile(name)))
		}
	}
	problems = append(problems, f.WriteHashes(accounts))
	return errors.Join(problems...)
}

// Share gives the hashes to the service's group, and the passwords to the operators'. That is for
// logins that are older than the service, as later ones get their directory's group.
func (f Files) Share(accounts Accounts, serviceGroup, operatorsGroup int) error {
	const sameUser = -1
	if len(accounts) == 0 {
		return nil
	}
	var problems []error
	if err := os.Lchown(f.HashesFile, sameUser, serviceGroup); !errors.Is(err, fs.ErrNotExist) {
		problems = append(problems, err)
	}
	for _, account := range accounts {
		file, err := f.openLogin(account.Name)
		if err != nil {
			continue // Whoever needs the login is told why it cannot be read.
		}
		problems = append(problems, file.Chown(sameUser, operatorsGroup))
		file.Close()
	}
	return errors.Join(problems...)
}
