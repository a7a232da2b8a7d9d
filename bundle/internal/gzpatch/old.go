package gzpatch

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/spraycan/spraycan/bundle/internal/deflate"
)

// Source is a file that a patch copies from.
type Source struct {
	File io.ReaderAt
	Size int64
	// Unpacked is the size of its text if it is to be read as gzip, and otherwise 0.
	Unpacked int64
}

// Old is the texts of a patch's sources, one after another, and their marks.
type Old struct{ text, marks joined }

// Open unpacks the sources that are gzip, each into a file from newScratch that gets twice the size of its text.
// The caller closes those files.
func Open(sources []Source, newScratch func() (*os.File, error)) (*Old, error) {
	old := &Old{}
	var unpacking errgroup.Group
	var scratchErr error
	for _, source := range sources {
		if source.Unpacked == 0 {
			old.text = append(old.text, io.NewSectionReader(source.File, 0, source.Size))
			old.marks = append(old.marks, io.NewSectionReader(unknown{}, 0, source.Size))
			continue
		}
		scratch, err := newScratch()
		if err != nil {
			scratchErr = err
			break
		}
		old.text = append(old.text, io.NewSectionReader(scratch, 0, source.Unpacked))
		old.marks = append(old.marks, io.NewSectionReader(scratch, source.Unpacked, source.Unpacked))
		unpacking.Go(func() error { return source.unpack(scratch) })
	}
	if err := errors.Join(scratchErr, unpacking.Wait()); err != nil {
		return nil, err
	}
	return old, nil
}

// unpack writes the text, and after it the marks.
func (s Source) unpack(scratch io.WriterAt) error {
	wrongSize := fmt.Errorf("%w: a base does not unpack to %d bytes", deflate.ErrMalformed, s.Unpacked)
	var done int64
	err := deflate.Split(io.NewSectionReader(s.File, 0, s.Size), func(segment *deflate.Segment) error {
		text := segment.Text[segment.Start:]
		if done+int64(len(text)) > s.Unpacked {
			return wrongSize
		}
		if _, err := scratch.WriteAt(text, done); err != nil {
			return err
		}
		_, err := scratch.WriteAt(segment.Marks[segment.Start:], s.Unpacked+done)
		done += int64(len(text))
		return err
	})
	if err == nil && done != s.Unpacked {
		return wrongSize
	}
	return err
}

// joined reads several files as one.
type joined []*io.SectionReader

func (j joined) size() (size int64) {
	for _, part := range j {
		size += part.Size()
	}
	return size
}

func (j joined) ReadAt(p []byte, at int64) (done int, err error) {
	if at < 0 {
		return 0, os.ErrInvalid
	}
	for _, part := range j {
		if at >= part.Size() {
			at -= part.Size()
			continue
		}
		wanted := int(min(int64(len(p)-done), part.Size()-at))
		n, err := part.ReadAt(p[done:done+wanted], at)
		done += n
		if n < wanted {
			return done, err
		}
		if done == len(p) {
			return done, nil
		}
		at = 0
	}
	return done, io.EOF
}

// unknown is the marks of a file that is not compressed.
type unknown struct{}

func (unknown) ReadAt(p []byte, _ int64) (int, error) {
	clear(p)
	return len(p), nil
}
