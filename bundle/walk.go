package bundle

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

// minSkipped is the size from which an entry is worth a reader of its own. It exceeds the Reader's buffer.
const minSkipped = 256 << 10

// Walk streams the decoded content of each entry to visit, and checks whatever visit leaves
// unread. A content reader ends cleanly only if its digest holds, and Walk returns nil only if the
// whole tarball, to its last byte, is what was signed. So keep nothing until then.
//
// A patch is applied only as far as visit reads, which takes its bases in [Reader.Bases]. Those may be
// the content of earlier entries, whose visits have all ended by then.
func (b *Reader) Walk(visit func(entry Entry, content io.Reader) error) error {
	// A visit holds a decoder, so these also bound how many run.
	idle := make(chan *decoder, max(1, b.Visitors))
	for range cap(idle) {
		idle <- newDecoder(b.Bases)
	}
	var failed atomic.Bool
	failures := make([]error, len(b.Manifest.Entries))
	framingErr := b.readEntries(func(i int, entry Entry, body io.Reader) bool {
		if entry.Encoding == encodingRebuild {
			awaitAll(idle)
		}
		decoder := <-idle
		if failed.Load() {
			idle <- decoder
			return false
		}
		start := func(stored io.Reader) {
			failures[i] = b.visitEntry(entry, stored, decoder, visit)
			if failures[i] != nil {
				failed.Store(true)
			}
			idle <- decoder
		}
		if section := b.skipCached(entry.Size); section != nil {
			go start(section)
			return true
		}
		pipe := fileio.NewPipe()
		go start(pipe)
		pipe.Fill(body)
		return true
	})
	for range cap(idle) {
		(<-idle).Close()
	}
	return b.explain(cmp.Or(cmp.Or(failures...), framingErr))
}

// skipCached moves past the next bytes of the bundle, and returns a reader of its own for them. It does nothing
// and returns nil if they would have to come from a disk, which several readers would make seek.
func (b *Reader) skipCached(size int64) io.Reader {
	if b.File == nil || size < minSkipped {
		return nil
	}
	position, err := b.File.Seek(0, io.SeekCurrent)
	start := position - int64(b.buffer.Buffered())
	if err != nil || !fileio.IsCached(b.File, start+size-1) {
		b.File = nil // Asking may itself cost a seek.
		return nil
	}
	if _, err := b.File.Seek(start+size, io.SeekStart); err != nil {
		return nil
	}
	_, _ = b.buffer.Discard(b.buffer.Buffered()) // That many cannot fail.
	return io.NewSectionReader(b.File, start, size)
}

// awaitAll returns once every decoder is idle.
func awaitAll(idle chan *decoder) {
	all := make([]*decoder, cap(idle))
	for i := range all {
		all[i] = <-idle
	}
	for _, decoder := range all {
		idle <- decoder
	}
}

// Verify checks all the content, and keeps none.
func (b *Reader) Verify() error {
	return b.Walk(func(Entry, io.Reader) error { return nil })
}

// readEntries checks all that lies between the entries. take reads each one's body, or ends the walk.
func (b *Reader) readEntries(take func(i int, entry Entry, body io.Reader) bool) error {
	for i, entry := range b.Manifest.Entries {
		size, err := b.readHeader(entry.Name)
		if err != nil {
			return err
		}
		if size != entry.Size {
			return damaged("%s has %d bytes, and should have %d", entry.Name, size, entry.Size)
		}
		if !take(i, entry, io.LimitReader(b.in, size)) {
			return nil
		}
		if err := b.readPadding(entry.Name, size); err != nil {
			return err
		}
	}
	return b.readEnd()
}

func (b *Reader) visitEntry(entry Entry, r io.Reader, decoder *decoder, visit func(Entry, io.Reader) error) error {
	// Reading one byte more than there can be reaches the end of r.
	body := &io.LimitedReader{R: r, N: entry.Size + 1}
	stored := store.Verify(body, entry.Blob)
	content := decoder.content(entry, stored)
	defer decoder.closeFiles()
	err := visit(entry, content)
	if err == nil && !entry.IsPatch() {
		err = store.Copy(io.Discard, content)
	}
	// Damage to the stored bytes explains whatever the decoder or visit made of them.
	switch storedErr := store.Copy(io.Discard, stored); {
	case errors.Is(storedErr, store.ErrDamaged) && body.N > 1:
		return cutShort(entry.Name)
	case errors.Is(storedErr, store.ErrDamaged):
		return damaged("%s%s: %w", entry.Name, b.Manifest.owner(entry.Content()), storedErr)
	case err != nil || storedErr != nil:
		return fmt.Errorf("%s%s: %w", entry.Name, b.Manifest.owner(entry.Content()), errors.Join(err, storedErr))
	}
	return nil
}

// explain words the early end of a split bundle as missing parts.
func (b *Reader) explain(err error) error {
	if parts := len(b.Manifest.Parts); parts > 1 && errors.Is(err, errCutShort) {
		return fault.Mismatch.Errorf("the bundle has %d parts, and not all of them came; "+
			"keep their names, from .001 on, in one directory and name the first, or pipe them all in", parts)
	}
	return err
}

// owner names the artifact that a blob belongs to, for a message.
func (m *Manifest) owner(blob manifests.Blob) string {
	for _, artifact := range m.Lock.Artifacts {
		if slices.Contains(artifact.Blobs(), blob) {
			return " (" + artifact.Ref + ")"
		}
	}
	return ""
}
