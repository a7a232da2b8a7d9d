package environment

import (
	"errors"
	"io/fs"
	"time"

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

// readLink reads the target, the owner and the times of one and the same link.
func readLink(path string) (symlink, error) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return symlink{}, err
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return symlink{}, err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFLNK {
		return symlink{}, unix.EINVAL
	}
	buffer := make([]byte, unix.PathMax)
	length, err := unix.Readlinkat(fd, "", buffer)
	if err != nil {
		return symlink{}, err
	}
	return symlink{
		target:  string(buffer[:length]),
		owner:   int(stat.Uid),
		created: creationTime(fd, &stat),
		changed: time.Unix(stat.Ctim.Unix()),
	}, nil
}

// creationTime returns a link's time of birth. Where the file system keeps none, it returns the time
// of modification, which anybody can set to the present.
func creationTime(fd int, stat *unix.Stat_t) time.Time {
	var more unix.Statx_t
	err := unix.Statx(fd, "", unix.AT_EMPTY_PATH|unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME, &more)
	if err != nil || more.Mask&unix.STATX_BTIME == 0 {
		return time.Unix(stat.Mtim.Unix())
	}
	return time.Unix(more.Btime.Sec, int64(more.Btime.Nsec))
}
