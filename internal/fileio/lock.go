package fileio

import (
	"io/fs"
	"os"
	"syscall"
)

// ErrLocked says that another process, or another opening of the file, holds the lock.
var ErrLocked error = syscall.EWOULDBLOCK

// LockMode says whether others can hold a lock at the same time.
type LockMode int

// The modes of a lock.
const (
	Shared    LockMode = syscall.LOCK_SH
	Exclusive LockMode = syscall.LOCK_EX
)

// TryLock locks an open file or directory. It does not wait, but fails with [ErrLocked].
func TryLock(file *os.File, mode LockMode) error { return flock(file, int(mode)|syscall.LOCK_NB) }

// TryLockPath is [TryLock] for a file or directory that is not open yet.
func TryLockPath(path string, mode LockMode) (unlock func(), err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := TryLock(file, mode); err != nil {
		file.Close()
		return nil, err
	}
	return func() { Unlock(file) }, nil
}

// Lock locks an open file or directory, and waits for as long as that takes.
func Lock(file *os.File, mode LockMode) error { return flock(file, int(mode)) }

// Unlock unlocks and closes file. Closing is not enough, as the lock lasts while any copy of the
// descriptor does. A child that is just being started has one, and so may a daemon that it leaves.
func Unlock(file *os.File) {
	_ = flock(file, syscall.LOCK_UN) // At worst the lock ends with the last copy.
	file.Close()
}

// StillAtPath reports whether the path by which file was opened still leads to it. The last holder
// of a lock may have removed or replaced the file.
func StillAtPath(file *os.File) bool {
	opened, openedErr := file.Stat()
	atPath, pathErr := os.Stat(file.Name())
	return openedErr == nil && pathErr == nil && os.SameFile(opened, atPath)
}

func flock(file *os.File, how int) error {
	if err := syscall.Flock(int(file.Fd()), how); err != nil {
		return &fs.PathError{Op: "lock", Path: file.Name(), Err: err}
	}
	return nil
}
