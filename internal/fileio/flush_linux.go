package fileio

import (
	"os"

	"golang.org/x/sys/unix"
)

// StartFlush has the kernel begin to write file to the disk, and does not wait for it.
func StartFlush(file *os.File) {
	// Without the flags that wait, this uses up no error of the disk: Sync still reports it.
	_ = unix.SyncFileRange(int(file.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE)
}

// evict drops from the page cache those of a file's first bytes that are on the disk.
func evict(file *os.File, size int64) {
	_ = unix.Fadvise(int(file.Fd()), 0, size, unix.FADV_DONTNEED) // It is only advice.
}
