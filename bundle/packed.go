package bundle

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/klauspost/compress/zstd"

	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
)

// maxPlainLists is the most that a delta spends on lists that can be read without spraycan.
const maxPlainLists = 128 << 10

// manifestFile is bundle.json as it is written. The lists of a lock with OS packages take
// megabytes, which would dwarf a small delta, so that has them in Packed.
type manifestFile struct {
	Manifest
	// Packed is lists, as JSON under zstd.
	Packed []byte `json:"packed,omitempty"`
}

type lists struct {
	Artifacts []manifests.Artifact `json:"artifacts"`
	Tables
	Entries []Entry `json:"entries"`
}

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
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(maxWindow), zstd.WithEncoderLevel(zstd.SpeedBetterCompression))
	if err != nil {
		return nil, err
	}
	lock := *m.Lock
	lock.Artifacts = nil
	file.Lock, file.Tables, file.Entries, file.Packed = &lock, Tables{}, nil, encoder.EncodeAll(plain, nil)
	return file, nil
}

var errManifestSize = fmt.Errorf("%s would be past the limit of %d bytes; split the spec in two", manifestName, maxManifestSize)

func (f *manifestFile) marshal() ([]byte, error) {
	raw, err := json.MarshalIndent(f, "", " ")
	if len(raw) > maxManifestSize {
		return nil, errManifestSize
	}
	return raw, err
}

func (f *manifestFile) unpack() error {
	if f.Packed == nil || f.Lock == nil {
		return nil
	}
	decoder := newDecoder(nil)
	defer decoder.Close()
	if err := decoder.zstd.Reset(bytes.NewReader(f.Packed)); err != nil {
		return err
	}
	var unpacked lists
	plain, err := text.ReadAll(decoder.zstd, maxManifestSize)
	if err == nil {
		err = json.Unmarshal(plain, &unpacked)
	}
	if err != nil {
		return fmt.Errorf("its packed lists: %w", err)
	}
	f.Lock.Artifacts, f.Tables, f.Entries, f.Packed = unpacked.Artifacts, unpacked.Tables, unpacked.Entries, nil
	return nil
}
