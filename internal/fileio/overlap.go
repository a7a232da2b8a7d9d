package fileio

import (
	"cmp"
	"io"
	"sync"
)

const (
	chunkSize  = 256 << 10
	queueDepth = 16
)

var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// WriteOverlapped passes what fill writes on to w, in large pieces, while fill goes on. It returns once w
// has it all. An error of w reaches fill at a later write.
func WriteOverlapped(w io.Writer, fill func(io.Writer) error) error {
	q := &queue{to: w, chunk: newChunk()}
	fillErr := fill(q)
	writeErr := q.close()
	return cmp.Or(fillErr, writeErr)
}

// CopyOverlapped is io.Copy that reads on while w writes.
func CopyOverlapped(w io.Writer, r io.Reader) error {
	return WriteOverlapped(w, func(q io.Writer) error {
		_, err := io.Copy(q, r)
		return err
	})
}

func newChunk() []byte { return chunks.Get().(*[chunkSize]byte)[:0] }

func recycle(chunk []byte) { chunks.Put((*[chunkSize]byte)(chunk[:chunkSize])) }

// queue collects writes into chunks, which a goroutine writes. That starts with the first full chunk,
// so a small file needs none.
type queue struct {
	to    io.Writer
	chunk []byte
	full  chan []byte
	// ended is closed when the goroutine has written everything, or met err.
	ended chan struct{}
	err   error
}

func (q *queue) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		n := copy(q.chunk[len(q.chunk):chunkSize], p[written:])
		written += n
		err = q.grow(n)
	}
	return written, err
}

// ReadFrom saves io.Copy a buffer and a copy.
func (q *queue) ReadFrom(r io.Reader) (read int64, err error) {
	for {
		n, readErr := r.Read(q.chunk[len(q.chunk):chunkSize])
		read += int64(n)
		if err := q.grow(n); err != nil {
			return read, err
		}
		if readErr == io.EOF { // An error that only wraps it is not a clean end.
			return read, nil
		}
		if readErr != nil {
			return read, readErr
		}
	}
}

// grow counts n more bytes of the chunk, and hands it over if it is full.
func (q *queue) grow(n int) error {
	q.chunk = q.chunk[:len(q.chunk)+n]
	if len(q.chunk) < chunkSize {
		return nil
	}
	if q.full == nil {
		q.full = make(chan []byte, queueDepth)
		q.ended = make(chan struct{})
		go q.drain()
	}
	select {
	case q.full <- q.chunk:
		q.chunk = newChunk()
		return nil
	case <-q.ended:
		return q.err
	}
}

func (q *queue) drain() {
	defer close(q.ended)
	for chunk := range q.full {
		_, q.err = q.to.Write(chunk)
		if q.err != nil {
			return
		}
		recycle(chunk)
	}
}

func (q *queue) close() error {
	defer recycle(q.chunk)
	if q.full != nil {
		close(q.full)
		<-q.ended
	}
	if q.err == nil && len(q.chunk) > 0 {
		_, q.err = q.to.Write(q.chunk)
	}
	return q.err
}
