package store

import (
	"fmt"
	"hash"
	"hash/crc32"
	"io"

	"github.com/spraycan/spraycan/manifests"
)

// minRereadSize is where SHA-256 starts to cost more than the note that spares it.
const minRereadSize = 1 << 20

func newCRC() hash.Hash32 { return crc32.New(crc32.MakeTable(crc32.Castagnoli)) }

func crcKey(blob manifests.Blob) string { return "crc32c " + blob.Digest }

func (s *Store) rememberCRC(blob manifests.Blob, crc hash.Hash32) error {
	if blob.Size < minRereadSize {
		return nil
	}
	return s.RememberVersion(crcKey(blob), blob, fmt.Sprint(crc.Sum32()))
}

// WriteToReread is Write for a blob that goes into a bundle. It notes the CRC for [Store.Reread].
func (s *Store) WriteToReread(fill func(io.Writer) error) (manifests.Blob, error) {
	crc := newCRC()
	blob, err := s.Write(func(w io.Writer) error { return fill(io.MultiWriter(w, crc)) })
	if err != nil {
		return blob, err
	}
	return blob, s.rememberCRC(blob, crc)
}

// Reread is Read for bytes that go into a bundle, whose reader checks their digest. It finds
// accidents by the CRC of the first write, at a tenth of the cost, and is no guard against forgery.
func (s *Store) Reread(blob manifests.Blob, use func(io.Reader) error) error {
	if blob.Size < minRereadSize {
		return s.Read(blob, use)
	}
	noted, want := s.RecallVersion(crcKey(blob))
	if noted != blob {
		return s.Read(blob, use)
	}
	file, err := s.Open(blob.Digest)
	if err != nil {
		return err
	}
	defer file.Close()
	crc := newCRC()
	content := io.TeeReader(file, crc)
	if err := use(content); err != nil {
		return err
	}
	if err := Copy(io.Discard, content); err != nil {
		return err
	}
	if fmt.Sprint(crc.Sum32()) != want {
		cause := fmt.Errorf("%w: it has changed since it was written", ErrDamaged)
		return &DamageError{Path: file.Name(), Cause: cause}
	}
	return nil
}
