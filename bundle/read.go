package bundle

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/bigjson"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/manifests"
)

const maxSignatureSize = 128

// ErrUntrusted marks a bundle that none of the given keys signed.
var ErrUntrusted = errors.New("the signature does not match")

var (
	errNotABundle = errors.New("not a spraycan bundle, or a damaged one")
	errCutShort   = errors.New("it is cut short")
)

// Reader is a bundle whose signature holds, and whose content is still to be read.
type Reader struct {
	Manifest *Manifest
	// Raw and Signature are bundle.json and bundle.json.sig as they were signed.
	Raw, Signature []byte
	Signer         PublicKey
	Bases          Bases
	// Visitors lets Walk visit that many entries at once. A disk is still read in order.
	Visitors int
	// File, if set, is the file behind the reader that Open got. Visitors then read large entries straight from
	// it, for as long as those are in the page cache.
	File *os.File

	in io.Reader
	// buffer is in, unless the bundle is only peeked at.
	buffer *bufio.Reader
}

// Open reads the head of a bundle and checks that one of keys signed it. It never seeks.
func Open(r io.Reader, keys []PublicKey) (*Reader, error) {
	// The buffer is for headers and small entries. Larger reads go past it.
	buffer := bufio.NewReaderSize(r, 32<<10)
	b := &Reader{in: buffer, buffer: buffer}
	var err error
	b.Raw, err = b.readSmall(manifestName, maxManifestSize)
	if err != nil {
		return nil, err
	}
	b.Signature, err = b.readSmall(signatureName, maxSignatureSize)
	if err != nil {
		return nil, err
	}
	signer := slices.IndexFunc(keys, func(key PublicKey) bool { return key.verifies(b.Raw, b.Signature) })
	if signer < 0 {
		return nil, fault.Mismatch.Errorf("%w: another key signed this bundle, or its %s is damaged",
			ErrUntrusted, manifestName)
	}
	b.Signer = keys[signer]
	b.Manifest, err = ParseManifest(b.Raw)
	if err != nil {
		return nil, err
	}
	return b, nil
}

// Peek returns what a bundle says of itself, unverified. It is for showing, not for acting on.
func Peek(r io.Reader) (*Manifest, error) {
	m, _, err := peek(r)
	return m, err
}

// Magic is how every bundle starts.
const Magic = manifestName + "\x00"

// HasMagic reports whether r is at the start of a bundle, without consuming anything.
func HasMagic(r *bufio.Reader) bool {
	head, _ := r.Peek(len(Magic)) // The next read reports the error again.
	return string(head) == Magic
}

// ReadLock reads a lock file, or the lock inside a bundle. It checks no signature.
func ReadLock(r io.Reader) (*manifests.Lock, error) {
	buffered := bufio.NewReader(r)
	if !HasMagic(buffered) {
		return manifests.ReadLock(buffered)
	}
	manifest, err := Peek(buffered)
	if err != nil {
		return nil, err
	}
	return manifest.Lock, nil
}

// peek reads no further than the end of bundle.json, and also returns where the signature ends.
func peek(r io.Reader) (m *Manifest, head int64, err error) {
	raw, err := (&Reader{in: r}).readSmall(manifestName, maxManifestSize)
	if err == nil {
		m, err = ParseManifest(raw)
	}
	return m, headSize(int64(len(raw))), err
}

// ParseManifest reads a bundle.json.
func ParseManifest(data []byte) (*Manifest, error) {
	var file manifestFile
	err := bigjson.Unmarshal(data, &file)
	if err == nil && file.Format <= Format {
		err = file.unpack()
	}
	// A newer format may not decode, and should still be refused by name.
	if err == nil || file.Format > Format {
		err = file.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", manifestName, err)
	}
	return &file.Manifest, nil
}

func (b *Reader) readSmall(name string, limit int64) ([]byte, error) {
	size, err := b.readHeader(name)
	if err != nil {
		return nil, err
	}
	if size > limit {
		return nil, damaged("%s has %d bytes, past the limit of %d", name, size, limit)
	}
	data, err := b.readExactly(name, size)
	if err != nil {
		return nil, err
	}
	return data, b.readPadding(name, size)
}

func (b *Reader) readHeader(name string) (size int64, err error) {
	block, err := b.readExactly(name, blockSize)
	// A file that is shorter than one header is no bundle at all, which is said below.
	tooShort := name == manifestName && errors.Is(err, errCutShort)
	if err != nil && !tooShort {
		return 0, err
	}
	found, err := tar.NewReader(bytes.NewReader(block)).Next()
	switch {
	case (err != nil || found.Name != name) && name == manifestName:
		return 0, fault.Mismatch.Errorf("%w: it is no plain tar that starts with %s", errNotABundle, name)
	case errors.Is(err, io.EOF):
		return 0, damaged("%s is missing", name)
	case err != nil:
		return 0, damaged("the header of %s is unreadable", name)
	case found.Name != name:
		return 0, damaged("found the entry %q where %s lists %s", found.Name, manifestName, name)
	}
	if want, err := header(name, found.Size); err != nil || !bytes.Equal(block, want) {
		return 0, damaged("the header of %s was changed, as by packing the files again", name)
	}
	return found.Size, nil
}

func (b *Reader) readPadding(name string, size int64) error {
	want := padding(size)
	got, err := b.readExactly(name, int64(len(want)))
	if err == nil && !bytes.Equal(got, want) {
		return damaged("stray bytes follow %s", name)
	}
	return err
}

// readEnd allows more zeros than the two closing blocks, as tapes and discs add them.
func (b *Reader) readEnd() error {
	buffer := make([]byte, blockSize)
	for total := 0; ; {
		n, err := io.ReadFull(b.in, buffer)
		total += n
		if rest := strings.Trim(string(buffer[:n]), "\x00"); rest != "" {
			name, _, _ := strings.Cut(rest, "\x00")
			return damaged("it ends with an entry or data that %s does not list: %.100q", manifestName, name)
		}
		switch atEnd := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); {
		case atEnd && total < 2*blockSize:
			return cutShort("its closing blocks")
		case atEnd:
			return nil
		case err != nil:
			return err
		}
	}
}

func (b *Reader) readExactly(name string, size int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(b.in, size))
	if err == nil && int64(len(data)) < size {
		return nil, cutShort(name)
	}
	return data, err
}

func cutShort(place string) error { return damaged("%w in %s", errCutShort, place) }

func damaged(format string, args ...any) error {
	cause := fmt.Errorf(format, args...)
	return fault.Mismatch.Errorf("the bundle is damaged: %w; copy it again from where it was built", cause)
}
