package bindiff

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

// Apply returns a reader of the new file. The caller checks that against its digest.
func Apply(old io.ReaderAt, patch io.Reader) io.Reader {
	return &applier{blocks: NewReader(old, bufio.NewReader(patch))}
}

type applier struct {
	blocks       *Reader
	block        Block
	data, unread []byte
	err          error
}

func (a *applier) Read(p []byte) (int, error) {
	if len(a.unread) == 0 && a.err == nil {
		a.err = a.readBlock()
	}
	if a.err != nil {
		return 0, a.err
	}
	n := copy(p, a.unread)
	a.unread = a.unread[n:]
	return n, nil
}

func (a *applier) readBlock() (err error) {
	if _, err := a.blocks.patch.Peek(1); err != nil {
		return err
	}
	a.data, err = a.blocks.Next(&a.block, a.data[:0])
	a.unread = a.data
	return err
}

// Reader applies the blocks of one patch, in their order.
type Reader struct {
	old             io.ReaderAt
	patch           *bufio.Reader
	steps, literals []byte
	// from is where in the old file the last copy ended.
	from int64
}

// NewReader returns a Reader of patch, which it reads no further than each block's end.
func NewReader(old io.ReaderAt, patch *bufio.Reader) *Reader { return &Reader{old: old, patch: patch} }

// Next reads a block into b, and appends the bytes that it gives to out.
func (r *Reader) Next(b *Block, out []byte) (_ []byte, err error) {
	for _, section := range [sectionCount]*[]byte{&r.steps, &r.literals, &b.corrections} {
		*section, err = ReadSection(r.patch, *section)
		if err != nil {
			return nil, err
		}
	}
	start := len(out)
	out, err = r.followSteps(b, out)
	if err != nil {
		return nil, err
	}
	if err := b.Trace(out[start:], r.old); err != nil {
		return nil, err
	}
	return out, correct(out[start:], b.corrections)
}

// followSteps appends each step's literals and room for its copy, which it notes in b.
func (r *Reader) followSteps(b *Block, out []byte) ([]byte, error) {
	b.size = 0
	b.copies = b.copies[:0]
	list := bytes.NewReader(r.steps)
	left := r.literals
	for list.Len() > 0 {
		fresh, freshErr := binary.ReadUvarint(list)
		copied, copiedErr := binary.ReadUvarint(list)
		jump, jumpErr := binary.ReadVarint(list)
		if errors.Join(freshErr, copiedErr, jumpErr) != nil {
			return nil, ErrMalformed
		}
		if fresh > uint64(len(left)) || copied > BlockSize || b.size+int(fresh+copied) > BlockSize {
			return nil, ErrMalformed
		}
		out = append(out, left[:fresh]...)
		out = slices.Grow(out, int(copied))[:len(out)+int(copied)]
		left = left[fresh:]
		r.from += int64(fresh) + jump
		if copied > 0 {
			b.copies = append(b.copies, stretch{at: int32(b.size) + int32(fresh), size: int32(copied), from: r.from})
		}
		r.from += int64(copied)
		b.size += int(fresh + copied)
	}
	if b.size == 0 || len(left) > 0 {
		return nil, ErrMalformed
	}
	return out, nil
}

// ReadSection reads what [WriteSection] wrote, into buffer if that has room.
func ReadSection(r *bufio.Reader, buffer []byte) ([]byte, error) {
	size, err := binary.ReadUvarint(r)
	if err != nil || size > MaxSection {
		return nil, malformed(err)
	}
	buffer = slices.Grow(buffer[:0], int(size))[:size]
	if _, err := io.ReadFull(r, buffer); err != nil {
		return nil, malformed(err)
	}
	return buffer, nil
}

// malformed keeps a cause from passing for the clean end of the new file.
func malformed(cause error) error {
	if errors.Is(cause, io.EOF) {
		cause = io.ErrUnexpectedEOF
	}
	return errors.Join(ErrMalformed, cause)
}
