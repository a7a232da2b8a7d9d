package overlap

import (
	"io"
	"os"
)

const flushEvery = 4 << 20

// Flushing returns a writer that sends file to the disk as it grows. That makes nothing durable,
// but leaves little for the Sync that does to wait for.
func Flushing(file *os.File) io.Writer { return &flusher{file: file} }

type flusher struct {
	file    *os.File
	pending int
}

func (f *flusher) Write(p []byte) (int, error) {
	n, err := f.file.Write(p)
	if f.pending += n; f.pending >= flushEvery {
		StartFlush(f.file)
		f.pending = 0
	}
	return n, err
}
