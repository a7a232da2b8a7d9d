package fileio

import (
	"os"
	"path/filepath"
	"regexp"
	"syscall"
)

// Scratch makes a temporary directory for work whose killed attempts would fill the disk. It removes
// those with the same prefix first, and leaves alone one that is still in use.
func Scratch(parent, prefix string) (dir string, remove func(), err error) {
	earlier := regexp.MustCompile(`^` + regexp.QuoteMeta(prefix) + `\d+$`)
	entries, _ := os.ReadDir(parent) // What cannot be listed or removed stays.
	for _, entry := range entries {
		if earlier.MatchString(entry.Name()) {
			removeIfAbandoned(filepath.Join(parent, entry.Name()))
		}
	}
	if dir, err = os.MkdirTemp(parent, prefix); err != nil {
		return "", nil, err
	}
	held, err := os.Open(dir)
	if err != nil {
		os.Remove(dir)
		return "", nil, err
	}
	_ = syscall.Flock(int(held.Fd()), syscall.LOCK_SH) // Where there are no locks, nothing is removed either.
	return dir, func() { os.RemoveAll(dir); held.Close() }, nil
}

func removeIfAbandoned(path string) {
	dir, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return
	}
	defer dir.Close()
	// An empty one may be too new to have its lock.
	if names, _ := dir.Readdirnames(1); len(names) > 0 && syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil {
		os.RemoveAll(path)
	}
}
