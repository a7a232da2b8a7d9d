package fileio

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/spraycan/spraycan/internal/text"
)

// OpenRegular opens a file in a directory that another user can write. It follows no link, and does
// not wait for a pipe.
func OpenRegular(path string, flag int) (*os.File, error) {
	notRegular := fmt.Errorf("%s is not a regular file; remove it", path)
	file, err := os.OpenFile(path, flag|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if errors.Is(err, syscall.ELOOP) {
		return nil, notRegular
	}
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = notRegular
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// ReadRegular reads a file of up to limit bytes, which it opens as [OpenRegular] does.
func ReadRegular(path string, limit int64) ([]byte, error) {
	file, err := OpenRegular(path, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("%s is larger than %s; remove it", path, text.Size(limit))
	}
	return data, err
}
