package fileio

import "io"

// pipeDepth lets a Pipe hold 16 MiB.
const pipeDepth = 64

// Pipe lets one goroutine read ahead of another, and go on to other work while that catches up.
type Pipe struct {
	full chan []byte
	// err is set before full is closed.
	err           error
	chunk, unread []byte
}

// NewPipe returns an empty Pipe.
func NewPipe() *Pipe { return &Pipe{full: make(chan []byte, pipeDepth)} }

// Fill passes on all of r, and then the error that ended it. The Pipe must be read to its end.
func (p *Pipe) Fill(r io.Reader) {
	defer close(p.full)
	for p.err == nil {
		chunk := newChunk()
		for len(chunk) < chunkSize && p.err == nil {
			var n int
			n, p.err = r.Read(chunk[len(chunk):chunkSize])
			chunk = chunk[:len(chunk)+n]
		}
		p.full <- chunk
	}
}

func (p *Pipe) Read(to []byte) (int, error) {
	for len(p.unread) == 0 {
		if p.chunk != nil {
			recycle(p.chunk)
		}
		p.chunk = <-p.full
		if p.chunk == nil {
			return 0, p.err
		}
		p.unread = p.chunk
	}
	n := copy(to, p.unread)
	p.unread = p.unread[n:]
	return n, nil
}
