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
	return &applier{old: old, patch: bufio.NewReader(patch)}
}

type applier struct {
	old      io.ReaderAt
	patch    *bufio.Reader
	sections [sectionCount][]byte
	block    []byte
	unread   []byte
	err      error
	// from is where in the old file the last copy ended.
	from int64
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

func (a *applier) readBlock() error {
	if _, err := a.patch.Peek(1); err != nil {
		return err
	}
	for i, section := range a.sections {
		size, err := binary.ReadUvarint(a.patch)
		if err != nil || size > maxSection {
			return malformed(err)
		}
		a.sections[i] = slices.Grow(section[:0], int(size))[:size]
		if _, err := io.ReadFull(a.patch, a.sections[i]); err != nil {
			return malformed(err)
		}
	}
	if err := a.draft(); err != nil {
		return err
	}
	a.unread = a.block
	return correct(a.block, a.sections[corrections])
}

// draft follows the steps, each of which takes some literals and then a stretch of the old file.
func (a *applier) draft() error {
	a.block = a.block[:0]
	list := bytes.NewReader(a.sections[steps])
	left := a.sections[literals]
	for list.Len() > 0 {
		fresh, freshErr := binary.ReadUvarint(list)
		copied, copiedErr := binary.ReadUvarint(list)
		jump, jumpErr := binary.ReadVarint(list)
		if errors.Join(freshErr, copiedErr, jumpErr) != nil {
			return errMalformed
		}
		if fresh > uint64(len(left)) || copied > blockSize || len(a.block)+int(fresh+copied) > blockSize {
			return errMalformed
		}
		a.block = append(a.block, left[:fresh]...)
		left = left[fresh:]
		a.from += int64(fresh) + jump
		if copied == 0 {
			continue
		}
		start := len(a.block)
		a.block = slices.Grow(a.block, int(copied))[:start+int(copied)]
		if n, err := a.old.ReadAt(a.block[start:], a.from); n < int(copied) {
			return malformed(err)
		}
		a.from += int64(copied)
	}
	if len(a.block) == 0 || len(left) > 0 {
		return errMalformed
	}
	return nil
}

// malformed keeps a cause from passing for the clean end of the new file.
func malformed(cause error) error {
	if errors.Is(cause, io.EOF) {
		cause = io.ErrUnexpectedEOF
	}
	return errors.Join(errMalformed, cause)
}
