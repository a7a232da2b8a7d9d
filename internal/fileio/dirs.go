package fileio

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// MakeDirs is os.MkdirAll whatever the umask: dir gets mode, and its new parents 0755.
// It returns the directories that it made, outermost first.
func MakeDirs(dir string, mode fs.FileMode) (made []string, err error) {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	made, err = MakeDirs(filepath.Dir(dir), 0o755)
	if err != nil {
		return made, err
	}
	err = os.Mkdir(dir, mode)
	if errors.Is(err, fs.ErrExist) { // Another writer was quicker.
		return made, nil
	}
	if err != nil {
		return made, err
	}
	return append(made, dir), os.Chmod(dir, mode)
}
