package fileio

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"sync"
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

// RemoveAbandoned removes the temporary files that killed writes of path have left.
func RemoveAbandoned(path string) {
	dir := filepath.Dir(path)
	pending := regexp.MustCompile(`^\.` + regexp.QuoteMeta(filepath.Base(path)) + `\d+$`)
	entries, _ := os.ReadDir(dir) // What cannot be listed or removed stays.
	for _, entry := range entries {
		if pending.MatchString(entry.Name()) && IsTemporary(entry.Name()) {
			removeFileIfAbandoned(filepath.Join(dir, entry.Name()))
		}
	}
}

func removeFileIfAbandoned(path string) {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return
	}
	if info.Size() == 0 && time.Since(info.ModTime()) < time.Minute {
		return // Its writer may not have locked it yet.
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return
	}
	defer file.Close()
	if TryLock(file, Exclusive) == nil {
		os.Remove(path)
	}
}

// hold locks a pending file against RemoveAbandoned, also once that is closed for its rename. It locks a
// copy of the descriptor, as on an SMB share the lock of a second opening would refuse the writes.
func hold(file *os.File) (release func()) {
	descriptor, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return func() {}
	}
	copied := os.NewFile(uintptr(descriptor), file.Name())
	_ = TryLock(copied, Exclusive) // Where there are no locks, nothing is removed either.
	return sync.OnceFunc(func() { copied.Close() })
}
