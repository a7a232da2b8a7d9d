package fileio

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"
)

// WriteLargeAtomic is WriteAtomic for a file whose killed attempts would fill the disk. It removes those
// first, and leaves alone one that is still being written. The disk works while fill does.
func WriteLargeAtomic(path string, perm fs.FileMode, fill func(io.Writer) error) error {
	RemoveAbandoned(path)
	return WriteAtomic(path, perm, func(w io.Writer) error {
		return WriteOverlapped(Uncached(w.(*renameio.PendingFile).File), fill)
	})
}

// RemoveAbandoned lists the directory of path, and removes what killed Writes of path have left.
func RemoveAbandoned(path string) {
	pending := regexp.MustCompile(`^\.` + regexp.QuoteMeta(filepath.Base(path)) + `\d+$`)
	entries, _ := os.ReadDir(filepath.Dir(path)) // What cannot be listed or removed stays.
	for _, entry := range entries {
		if !pending.MatchString(entry.Name()) || !IsTemporary(entry.Name()) {
			continue
		}
		// An empty one may be too new to have its lock.
		if info, err := entry.Info(); err != nil || !info.Mode().IsRegular() || info.Size() == 0 && time.Since(info.ModTime()) < time.Minute {
			continue
		}
		if file := tryLock(filepath.Join(filepath.Dir(path), entry.Name())); file != nil {
			os.Remove(file.Name())
			file.Close()
		}
	}
}

// hold keeps RemoveAbandoned from a pending file, also once that is closed for its rename. It locks a
// copy of the descriptor, as on an SMB share the lock of a second opening would refuse the writes.
func hold(file *os.File) (release func()) {
	copied, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return func() {}
	}
	_ = syscall.Flock(copied, syscall.LOCK_EX|syscall.LOCK_NB) // Where there are no locks, nothing is removed either.
	return sync.OnceFunc(func() { syscall.Close(copied) })
}

// tryLock returns the file, open and locked, or nil.
func tryLock(path string) *os.File {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return nil
	}
	if syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		file.Close()
		return nil
	}
	return file
}
