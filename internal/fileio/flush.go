package fileio

import (
	"io"
	"os"
)

const (
	flushEvery = 4 << 20
	// evictBehind is what the disk may still be writing.
	evictBehind = 4 * flushEvery
)

// Flushing returns a writer that sends file to the disk as it grows. That makes nothing durable,
// but leaves little for the Sync that does to wait for.
func Flushing(file *os.File) io.Writer { return &flusher{file: file} }

// Uncached is Flushing for a new file that nobody will read soon. What has reached the disk leaves
// the page cache, where it would push out what is still to be read.
func Uncached(file *os.File) io.Writer { return &flusher{file: file, evicts: true} }

type flusher struct {
	file             *os.File
	evicts           bool
	written, flushed int64
}

func (f *flusher) Write(p []byte) (int, error) {
	n, err := f.file.Write(p)
	f.written += int64(n)
	if f.written-f.flushed < flushEvery {
		return n, err
	}
	StartFlush(f.file)
	f.flushed = f.written
	if f.evicts && f.written > evictBehind {
		evict(f.file, f.written-evictBehind)
	}
	return n, err
}
