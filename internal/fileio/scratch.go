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
			removeDirIfAbandoned(filepath.Join(parent, entry.Name()))
		}
	}
	dir, err = os.MkdirTemp(parent, prefix)
	if err != nil {
		return "", nil, err
	}
	held, err := os.Open(dir)
	if err != nil {
		os.Remove(dir)
		return "", nil, err
	}
	_ = Lock(held, Shared) // Where there are no locks, nothing is removed either.
	remove = func() {
		os.RemoveAll(dir)
		held.Close()
	}
	return dir, remove, nil
}

func removeDirIfAbandoned(path string) {
	dir, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(1)
	if len(names) == 0 {
		return // Its maker may not have locked it yet.
	}
	if TryLock(dir, Exclusive) == nil {
		os.RemoveAll(path)
	}
}
