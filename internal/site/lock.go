package site

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/spraycan/spraycan/internal/fileio"
)

const (
	lockWait  = 10 * time.Second
	lockRetry = 10 * time.Millisecond
)

// ErrBusy says that another command has locked the site.
var ErrBusy = errors.New("another spraycan command is changing the site")

// lock keeps other commands from changing the site until unlock is called, or the process ends.
func (s *Site) lock() (unlock func(), err error) {
	file, err := os.OpenFile(s.path(lockFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, explainPermission(err)
	}
	err = fileio.TryLock(file, fileio.Exclusive)
	wasRemoved := err == nil && !fileio.StillAtPath(file) // A first install that is refused removes it.
	if wasRemoved || errors.Is(err, fileio.ErrLocked) {
		err = fmt.Errorf("%w in %s; run this one again when that has ended", ErrBusy, s.dir)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return func() { fileio.Unlock(file) }, nil
}

func explainPermission(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w; run this as the site's owner (with sudo), "+
			"or name a directory of your own with --site", err)
	}
	return err
}

// lockEnvironments locks the directory of the environments. Any operator can hold that lock, so it
// waits only for a short time.
func (s *Site) lockEnvironments(mode fileio.LockMode) (unlock func(), err error) {
	deadline := time.Now().Add(lockWait)
	for {
		unlock, err = fileio.TryLockPath(s.EnvironmentsDir(), mode)
		if !errors.Is(err, fileio.ErrLocked) || time.Now().After(deadline) {
			return unlock, err
		}
		time.Sleep(lockRetry)
	}
}
