package fileio

import (
	"os"
	"syscall"
)

// Unlock unlocks and closes file. Closing is not enough, as the lock lasts while any copy of the
// descriptor does. A child that is just being started has one, and so may a daemon that it leaves.
func Unlock(file *os.File) {
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN) // At worst the lock ends with the last copy.
	file.Close()
}
