package gzpatch

import (
	"bufio"
	"io"

	"github.com/spraycan/spraycan/bundle/internal/bindiff"
	"github.com/spraycan/spraycan/bundle/internal/deflate"
	"github.com/spraycan/spraycan/bundle/internal/ordered"
	"github.com/spraycan/spraycan/bundle/internal/recipe"
)

// Apply returns a reader of the new file. The caller checks that against its digest.
// The patch is read only while the reader is.
func Apply(old *Old, patch io.Reader) io.Reader {
	buffered := bufio.NewReader(patch)
	return &applier{old: old, patch: buffered, blocks: bindiff.NewReader(old.text, buffered)}
}

type applier struct {
	old    *Old
	patch  *bufio.Reader
	blocks *bindiff.Reader
	// window is the end of the text so far.
	window []byte
	jobs   ordered.Queue[[]byte]
	unread []byte
	// patchErr ended the reading of the patch, and err the new file.
	patchErr, err error
}

func (a *applier) Read(p []byte) (int, error) {
	for len(a.unread) == 0 && a.err == nil {
		a.unread, a.err = a.next()
	}
	if a.err != nil {
		return 0, a.err
	}
	n := copy(p, a.unread)
	a.unread = a.unread[n:]
	return n, nil
}

// next returns the bytes of the next segment.
func (a *applier) next() ([]byte, error) {
	for a.patchErr == nil && !a.jobs.Full() {
		a.patchErr = a.startSegment()
	}
	if a.jobs.Len() == 0 {
		return nil, a.patchErr
	}
	return a.jobs.Take()
}

// startSegment makes a segment's text, and leaves its compression to a job.
func (a *applier) startSegment() error {
	if _, err := a.patch.Peek(1); err != nil {
		return err
	}
	pieces, err := bindiff.ReadSection(a.patch, nil)
	if err != nil {
		return err
	}
	size, coded, err := deflate.Measure(pieces)
	if err != nil {
		return err
	}
	segment := &deflate.Segment{Pieces: pieces, Start: len(a.window)}
	block, err := a.readText(segment, size)
	if err != nil {
		return err
	}
	if len(coded) == 0 {
		a.jobs.Start(segment.Join)
		return nil
	}
	tokens, err := bindiff.ReadSection(a.patch, nil)
	if err != nil {
		return err
	}
	a.jobs.Start(func() ([]byte, error) {
		hints, err := a.old.hints(segment, block)
		if err != nil {
			return nil, err
		}
		if err := recipe.Decode(segment, coded, hints, tokens); err != nil {
			return nil, err
		}
		return segment.Join()
	})
	return nil
}

// readText gives a segment its text of size bytes, and returns the block that made it.
func (a *applier) readText(segment *deflate.Segment, size int) (block *bindiff.Block, err error) {
	segment.Text = a.window
	if size == 0 {
		return nil, nil
	}
	block = &bindiff.Block{}
	segment.Text, err = a.blocks.Next(block, append(make([]byte, 0, len(a.window)+size), a.window...))
	if err != nil {
		return nil, err
	}
	if len(segment.Text) != segment.Start+size {
		return nil, bindiff.ErrMalformed
	}
	a.window = segment.Text[max(0, len(segment.Text)-deflate.Window):]
	return block, nil
}
