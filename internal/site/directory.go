package site

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/site/ca"
)

// lostAndFound is in any directory that is a file system of its own.
const lostAndFound = "lost+found"

// Owners are the user and the groups that get parts of a site that root has installed.
type Owners struct{ ServiceUser, ServiceGroup, OperatorsGroup int }

// checkVacant refuses to start a site among other files, which a purge would take with it.
// A lock file shows that they are those of a first install that was killed.
func (s *Site) checkVacant() error {
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return e.Name() == lostAndFound })
	hasLockFile := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == lockFile })
	if len(entries) == 0 || hasLockFile {
		return nil
	}
	return fault.Usage.Errorf("%s is not a site, and is not empty: it holds %q; "+
		"name a new or empty directory with --site", s.dir, entries[0].Name())
}

func (s *Site) makeLayout() error {
	var problems []error
	for name, mode := range map[string]fs.FileMode{
		blobsDir: 0o755, binDir: 0o755, trustDir: 0o755, missesDir: 0o755,
		tlsDir: 0o700, environmentsDir: 0o700, toolsDir: 0o755, expiryDir: 0o755,
	} {
		_, err := fileio.MakeDirs(s.path(name), mode)
		problems = append(problems, err)
	}
	return errors.Join(append(problems, s.Reserve())...)
}

// Share gives the service its misses, lets it read its certificate, and gives the operators the
// environments, their dates and the tools. All else stays root's.
func (s *Site) Share(owners Owners) error {
	const unchanged = -1
	var problems []error
	for _, grant := range []struct {
		name        string
		user, group int
		mode        fs.FileMode
	}{
		{missesDir, owners.ServiceUser, owners.ServiceGroup, 0o755},
		{tlsDir, unchanged, owners.ServiceGroup, tlsMode},
		{environmentsDir, unchanged, owners.OperatorsGroup, 0o770 | fs.ModeSetgid | fs.ModeSticky},
		{toolsDir, unchanged, owners.OperatorsGroup, 0o775 | fs.ModeSetgid},
		{expiryDir, unchanged, owners.OperatorsGroup, 0o775 | fs.ModeSetgid},
	} {
		path := s.path(grant.name)
		problems = append(problems, os.Chown(path, grant.user, grant.group), os.Chmod(path, grant.mode))
	}
	for _, name := range []string{ca.ServerFile, ca.OwnFile} {
		problems = append(problems, os.Lchown(s.path(name), unchanged, owners.ServiceGroup))
	}
	problems = slices.DeleteFunc(problems, func(err error) bool { return errors.Is(err, fs.ErrNotExist) })
	loginsErr := s.loginFiles().Share(s.state.Accounts, owners.ServiceGroup, owners.OperatorsGroup)
	return errors.Join(append(problems, loginsErr)...)
}
