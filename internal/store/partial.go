package store

import (
	"context"
	"errors"
	"hash"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/manifests"
)

const (
	// worthKeeping is the size from which a partial blob outlives its process.
	worthKeeping = 64 << 10
	noteSuffix   = ".note"
	maxNoteSize  = 4 << 10
	lockInterval = 50 * time.Millisecond
)

// Partial is a blob that is being downloaded. It outlives a process that is killed, and only one
// holder has it at a time. A note beside it has the digest of the bytes so far, so that damage is
// never built upon.
type Partial struct {
	store     *Store
	file      *os.File
	note      *os.File // nil while there is none
	sum       *Digester
	crc       hash.Hash32
	version   string
	committed bool
}

// Resume returns what was written under key before, which may be nothing. While another holder
// has it, Resume waits, after one call of waiting.
func (s *Store) Resume(ctx context.Context, key string, waiting func()) (*Partial, error) {
	path := s.keyedPath(partialDir, key)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.MkdirAll(s.blobDir(), 0o755)); err != nil {
		return nil, err
	}
	file, err := openLocked(path)
	if errors.Is(err, fileio.ErrLocked) {
		waiting()
	}
	for errors.Is(err, fileio.ErrLocked) {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(lockInterval):
			file, err = openLocked(path)
		}
	}
	if err != nil {
		return nil, err
	}
	p := &Partial{store: s, file: file, sum: NewDigester(), crc: newCRC()}
	if err := p.recover(); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

// openLocked opens and locks a file, or fails with [fileio.ErrLocked].
func openLocked(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	if err := fileio.TryLock(file, fileio.Exclusive); err != nil {
		file.Close()
		return nil, err
	}
	// The holder before may have moved it away between the opening and the locking.
	if !fileio.StillAtPath(file) {
		file.Close()
		return nil, fileio.ErrLocked
	}
	return file, nil
}

// recover keeps as much of the file as matches the digest in its note.
func (p *Partial) recover() error {
	note, err := os.OpenFile(p.file.Name()+noteSuffix, os.O_RDWR, 0)
	if err != nil {
		return p.Restart("")
	}
	p.note = note
	line, _ := io.ReadAll(io.LimitReader(note, maxNoteSize)) // A note that cannot be read does not parse.
	noted, version, err := parseNote(line)
	if err != nil {
		return p.Restart("")
	}
	err = Copy(io.MultiWriter(p.sum, p.crc), io.LimitReader(p.file, noted.Size))
	if err != nil || p.sum.Blob() != noted {
		return p.Restart("")
	}
	p.version = version
	return p.file.Truncate(noted.Size)
}

// Size is the number of bytes so far.
func (p *Partial) Size() int64 { return p.sum.size }

// Blob names the bytes so far.
func (p *Partial) Blob() manifests.Blob { return p.sum.Blob() }

// Content reads the bytes so far.
func (p *Partial) Content() *io.SectionReader { return io.NewSectionReader(p.file, 0, p.Size()) }

// Version is what was given to Restart, by this process or an earlier one.
func (p *Partial) Version() string { return p.version }

// Restart drops the bytes so far, for those of some version of the content.
func (p *Partial) Restart(version string) error {
	p.sum = NewDigester()
	p.crc = newCRC()
	p.version = version
	// Once a file was truncated to nothing, ext4 flushes it when it is closed.
	if info, err := p.file.Stat(); err != nil || info.Size() == 0 {
		return err
	}
	return p.file.Truncate(0)
}

func (p *Partial) Write(data []byte) (int, error) {
	n, err := p.file.Write(data)
	_, _ = p.sum.Write(data[:n])
	_, _ = p.crc.Write(data[:n])
	if err != nil || p.Size() < worthKeeping {
		return n, err
	}
	if p.note == nil {
		p.note, err = os.Create(p.file.Name() + noteSuffix)
		if err != nil {
			return n, err
		}
	}
	_, err = p.note.WriteAt(formatNote(p.Blob(), p.version), 0)
	return n, err
}

// Commit makes the bytes so far a blob of the store. Nothing may be written after it.
func (p *Partial) Commit() (manifests.Blob, error) {
	blob := p.Blob()
	p.dropNote()
	if err := os.Rename(p.file.Name(), p.store.Path(blob.Digest)); err != nil {
		return blob, err
	}
	p.committed = true
	return blob, p.store.rememberCRC(blob, p.crc)
}

// Close leaves what is worth keeping to the next holder.
func (p *Partial) Close() error {
	if !p.committed && p.Size() < worthKeeping {
		p.dropNote()
		os.Remove(p.file.Name())
	}
	if p.note != nil {
		p.note.Close()
	}
	return p.file.Close()
}

func (p *Partial) dropNote() {
	if p.note != nil {
		os.Remove(p.note.Name())
	}
}
