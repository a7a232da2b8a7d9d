package fileio

import (
	"os"

	"golang.org/x/sys/unix"
)

// IsCached reports whether the byte of file at offset can be read without waiting for a disk.
func IsCached(file *os.File, offset int64) bool {
	raw, err := file.SyscallConn()
	if err != nil {
		return false
	}
	read := 0
	// A failure of either call leaves read below 1.
	_ = raw.Control(func(descriptor uintptr) {
		read, _ = unix.Preadv2(int(descriptor), [][]byte{{0}}, offset, unix.RWF_NOWAIT)
	})
	return read == 1
}
