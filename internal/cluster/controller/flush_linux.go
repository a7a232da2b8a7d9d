package controller

import (
	"os"

	"golang.org/x/sys/unix"
)

// flush writes the file system of dir to disk, which is quicker than syncing thousands of files.
func flush(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	return unix.Syncfs(int(f.Fd()))
}
