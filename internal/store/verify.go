package store

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/manifests"
)

// ErrDamaged marks content that does not have the digest or size that it should.
var ErrDamaged = errors.New("content does not match")

// DamageError names a file in a store whose content is no longer what its name says.
type DamageError struct {
	Path  string
	Cause error
}

func (e *DamageError) Error() string { return e.Path + ": " + e.Cause.Error() }
func (e *DamageError) Unwrap() error { return e.Cause }

// Digester is a writer that names what was written to it.
type Digester struct {
	hash hash.Hash
	size int64
}

// NewDigester returns an empty Digester.
func NewDigester() *Digester { return &Digester{hash: sha256.New()} }

func (d *Digester) Write(p []byte) (int, error) {
	d.size += int64(len(p))
	return d.hash.Write(p)
}

// Blob returns the digest and size of all that was written.
func (d *Digester) Blob() manifests.Blob {
	return manifests.Blob{Digest: "sha256:" + hex.EncodeToString(d.hash.Sum(nil)), Size: d.size}
}

// Describe returns the digest and size of data.
func Describe(data []byte) manifests.Blob {
	d := NewDigester()
	_, _ = d.Write(data)
	return d.Blob()
}

// Verify returns a reader of r that ends cleanly only if r held exactly want. Otherwise it ends
// with an ErrDamaged of kind fault.Mismatch, at most one byte past the wanted size.
func Verify(r io.Reader, want manifests.Blob) io.Reader {
	return &verifier{r: io.LimitReader(r, want.Size+1), want: want, got: NewDigester()}
}

type verifier struct {
	r    io.Reader
	want manifests.Blob
	got  *Digester
}

func (v *verifier) Read(p []byte) (int, error) {
	n, err := v.r.Read(p)
	_, _ = v.got.Write(p[:n])
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	if got := v.got.Blob(); got != v.want {
		return n, fault.Mismatch.Errorf("%w: expected %s (%d bytes), got %s (%d bytes)",
			ErrDamaged, v.want.Digest, v.want.Size, got.Digest, got.Size)
	}
	return n, io.EOF
}
