package helm

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// inMemory returns a file whose name can be run until it is closed. On disk, a program would need
// a directory that is neither mounted noexec nor open to other users.
func inMemory(program io.Reader) (*os.File, error) {
	descriptor, err := unix.MemfdCreate("helm", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(descriptor), fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), descriptor))
	if _, err := io.Copy(file, program); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
