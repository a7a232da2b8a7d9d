package refresh

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/process"
	"github.com/spraycan/spraycan/manifests"
)

// commit writes the spec and its lock, or neither. A signal does not come between the two.
func (r refresher) commit(rev revision, lock *manifests.Lock) error {
	return process.Shield(func() error { return r.writeSpecAndLock(rev, lock) })
}

func (r refresher) writeSpecAndLock(rev revision, lock *manifests.Lock) error {
	path, err := filepath.EvalSymlinks(rev.File)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if err := r.checkUnchanged(rev); err != nil {
		return err
	}
	if bytes.Equal(rev.edited, rev.original) {
		return r.SaveLock(lock)
	}
	if err := fileio.WriteFileAtomic(path, rev.edited, info.Mode().Perm()); err != nil {
		return err
	}
	if err := r.SaveLock(lock); err != nil {
		return errors.Join(err, fileio.WriteFileAtomic(path, rev.original, info.Mode().Perm()))
	}
	return nil
}

// checkUnchanged fails if someone else has written the spec or the lock since they were read.
func (r refresher) checkUnchanged(rev revision) error {
	spec, specErr := os.ReadFile(rev.File)
	lock, lockErr := r.LoadLock()
	if err := errors.Join(specErr, lockErr); err != nil {
		return err
	}
	lockChanged := lock != nil && (r.Earlier == nil || lock.Sequence != r.Earlier.Sequence)
	if lockChanged || !bytes.Equal(spec, rev.original) {
		return fmt.Errorf("%s or its lock was changed meanwhile; run the command again", rev.File)
	}
	return nil
}
