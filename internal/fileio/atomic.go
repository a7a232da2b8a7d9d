package fileio

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/google/renameio/v2"
)

// WriteFileAtomic replaces path with data.
func WriteFileAtomic(path string, data []byte, perm fs.FileMode) error {
	return WriteAtomic(path, perm, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// WriteAtomic replaces path with what fill writes, whatever the umask. If fill fails, path is untouched.
func WriteAtomic(path string, perm fs.FileMode, fill func(io.Writer) error) error {
	dir := filepath.Dir(path)
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir), renameio.WithStaticPermissions(perm))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	release := hold(file.File)
	defer release()
	if err := fill(file); err != nil {
		return err
	}
	if perm&0o111 != 0 {
		release() // A program cannot run while it is open for writing.
	}
	if err := file.CloseAtomicallyReplace(); err != nil {
		return err
	}
	return SyncDir(dir)
}

// SyncDir makes the renames in dir durable.
func SyncDir(dir string) error {
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer d.Close()
	return d.Sync()
}

// CreateAtomic is WriteFileAtomic for a path that must not exist yet.
func CreateAtomic(path string, data []byte, perm fs.FileMode) error {
	// The empty file claims the name. A hard link would too, but not on the FAT of a USB key.
	claim, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	claim.Close()
	if err := WriteFileAtomic(path, data, perm); err != nil {
		os.Remove(path)
		return err
	}
	return nil
}

// Recycle is WriteFileAtomic that uses up the blocks, inode and mode of spare, a file on the same disk.
func Recycle(spare, path string, data []byte) error {
	file, err := os.OpenFile(spare, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err := errors.Join(err, file.Truncate(int64(len(data))), file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(spare, path); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(path))
}

// temporary is how renameio names a pending file: a dot, the name, and a random 63-bit number.
// That has more digits than a date which a user may give a backup.
var temporary = regexp.MustCompile(`^\..+\d{15}$`)

// IsTemporary reports whether name is that of a file which a killed WriteAtomic would leave behind.
func IsTemporary(name string) bool { return temporary.MatchString(name) }
