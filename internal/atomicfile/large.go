package atomicfile

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"github.com/spraycan/spraycan/internal/overlap"
)

// WriteLarge is Write for a file whose killed attempts would fill the disk. It removes those
// first, and leaves alone one that is still being written. The disk works while fill does.
func WriteLarge(path string, perm fs.FileMode, fill func(io.Writer) error) error {
	removeAbandoned(path)
	var held *os.File
	defer func() { held.Close() }()
	return Write(path, perm, func(w io.Writer) error {
		file := w.(*renameio.PendingFile).File
		// The lock has a descriptor of its own, as it must last until the rename.
		held = tryLock(file.Name())
		return overlap.Write(overlap.Uncached(file), fill)
	})
}

func removeAbandoned(path string) {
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
