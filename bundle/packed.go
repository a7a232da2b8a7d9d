package bundle

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/spraycan/spraycan/internal/bigjson"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
)

// maxPlainLists is the most that a delta spends on lists that can be read without spraycan.
const maxPlainLists = 128 << 10

// maxUnpacked bounds what packed lists unpack to. Real ones shrink far less, as digests do not.
func maxUnpacked(packed []byte) int { return min(max(4<<20, 256*len(packed)), maxManifestSize) }

// manifestFile is bundle.json as it is written. The lists of a lock with OS packages take
// megabytes, which would dwarf a small delta, so that has them in Packed.
type manifestFile struct {
	Manifest
	// Packed is lists, as JSON under zstd.
	Packed []byte `json:"packed,omitempty"`
	// blankLines follow the JSON, to give a split bundle's head the size that was planned.
	blankLines int
}

type lists struct {
	Artifacts []manifests.Artifact `json:"artifacts"`
	Tables
	Entries []Entry `json:"entries"`
}

// fileOf returns a manifest's file, with the lists packed if it is a delta and they are long.
func fileOf(m *Manifest) (*manifestFile, error) {
	file := &manifestFile{Manifest: *m}
	if m.Base == nil {
		return file, nil
	}
	plain, err := json.Marshal(lists{m.Lock.Artifacts, m.Tables, m.Entries})
	if err != nil || len(plain) <= maxPlainLists {
		return file, err
	}
	if len(plain) > maxManifestSize {
		return nil, errManifestSize
	}
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(maxWindow),
		zstd.WithEncoderLevel(zstd.SpeedBetterCompression))
	if err != nil {
		return nil, err
	}
	packed := encoder.EncodeAll(plain, nil)
	if len(plain) > maxUnpacked(packed) {
		return file, nil
	}
	lock := *m.Lock
	lock.Artifacts = nil
	file.Lock = &lock
	file.Tables = Tables{}
	file.Entries = nil
	file.Packed = packed
	return file, nil
}

var errManifestSize = fmt.Errorf("%s would be past the limit of %d bytes; split the spec in two",
	manifestName, maxManifestSize)

func (f *manifestFile) write(w io.Writer) error {
	if err := bigjson.Write(w, f, bigjson.Style{Indent: " ", EscapeHTML: true}); err != nil {
		return err
	}
	_, err := w.Write(bytes.Repeat([]byte("\n"), f.blankLines))
	return err
}

// measure returns the size and the SHA-256 of what write writes.
func (f *manifestFile) measure() (size int64, sum []byte, err error) {
	hash := sha256.New()
	counter := &capped{hash, maxManifestSize}
	err = f.write(counter)
	if errors.Is(err, errCapped) {
		err = errManifestSize
	}
	return maxManifestSize - counter.left, hash.Sum(nil), err
}

func (f *manifestFile) unpack() error {
	if f.Packed == nil || f.Lock == nil {
		return nil
	}
	decoder := newDecoder(Bases{})
	defer decoder.Close()
	if err := decoder.zstd.Reset(bytes.NewReader(f.Packed)); err != nil {
		return err
	}
	var unpacked lists
	plain, err := text.ReadAll(decoder.zstd, int64(maxUnpacked(f.Packed)))
	if err == nil {
		err = bigjson.Unmarshal(plain, &unpacked)
	}
	if err != nil {
		return fmt.Errorf("its packed lists: %w", err)
	}
	f.Lock.Artifacts = unpacked.Artifacts
	f.Tables = unpacked.Tables
	f.Entries = unpacked.Entries
	f.Packed = nil
	return nil
}
