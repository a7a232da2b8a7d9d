package environment

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"
)

// exchange gives two directories each other's names.
func exchange(a, b string) error {
	err := unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE)
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOSYS) {
		return exchangeInSteps(a, b)
	}
	if err != nil {
		return &fs.PathError{Op: "replace", Path: b, Err: err}
	}
	return nil
}

// readLink returns the target and the owner of one and the same link.
func readLink(path string) (target string, owner int, err error) {
	link, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", 0, err
	}
	defer unix.Close(link)
	var stat unix.Stat_t
	if err := unix.Fstat(link, &stat); err != nil {
		return "", 0, err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFLNK {
		return "", 0, unix.EINVAL
	}
	buffer := make([]byte, unix.PathMax)
	length, err := unix.Readlinkat(link, "", buffer)
	if err != nil {
		return "", 0, err
	}
	return string(buffer[:length]), int(stat.Uid), nil
}
