package builder

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/manifests"
)

const maxBaseSize = 128 << 20

// base is what a delta is built on. The zero base holds nothing, and gives a full bundle.
type base struct {
	holdings *bundle.Holdings
	// isSite tells a status from a lock or bundle.
	isSite bool
	// These are set if the base is a bundle.
	path      string
	artifacts []manifests.Artifact
}

// loadBase reads a lock, a bundle, or what `status --json` printed.
func loadBase(path string) (base, error) {
	if path == "" {
		return base{}, nil
	}
	path = bundle.Locate(path)
	file, err := os.Open(path)
	if err != nil {
		return base{}, fault.Usage.Errorf("--since: %w", err)
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, int64(len(bundleMagic)))) // an error comes again below
	content := io.MultiReader(bytes.NewReader(head), file)
	if string(head) == bundleMagic {
		m, err := bundle.Peek(content)
		if err != nil {
			return base{}, fault.Usage.Errorf("--since %s: %w", path, err)
		}
		return base{holdings: m.Holdings(), path: path, artifacts: m.Lock.Artifacts}, nil
	}
	since, err := readLockOrStatus(content)
	if err != nil {
		return base{}, fault.Usage.Errorf("--since %s is no lock, bundle or output of `spraycan status --json`: %w", path, err)
	}
	return since, nil
}

func readLockOrStatus(r io.Reader) (base, error) {
	data, err := text.Read(r, maxBaseSize)
	if err != nil {
		return base{}, err
	}
	var either struct {
		manifests.Lock
		Holdings *bundle.Holdings `json:"holdings"`
	}
	switch err := json.Unmarshal(data, &either); {
	case err != nil && either.Format <= manifests.LockFormat:
		return base{}, err
	case either.Holdings != nil:
		return base{holdings: either.Holdings, isSite: true}, nil
	case either.Artifacts == nil && either.Format <= manifests.LockFormat:
		return base{}, errors.New(`it has neither "artifacts" nor "holdings"`)
	}
	// A lock does not tell which repository indexes were made of it, so those all travel.
	lock := &either.Lock
	return base{holdings: (&bundle.Manifest{Name: lock.Name, Sequence: lock.Sequence, Lock: lock}).Holdings()}, lock.Validate()
}

// isItself catches the spec's own lock, given as the base after a refresh has moved it.
func (since base) isItself(m *bundle.Manifest) bool {
	return !since.isSite && m.Base != nil && slices.Contains(m.Base.Bundles, m.ID())
}

// lacking returns what must be fetched of artifacts. Charts are all read, for their index.
func (since base) lacking(artifacts []manifests.Artifact) (lacking []manifests.Artifact) {
	for _, artifact := range artifacts {
		if artifact.Kind != manifests.KindChart {
			artifact.Parts = slices.DeleteFunc(slices.Clone(artifact.Parts), func(p manifests.Part) bool { return since.holdings.Has(p.Blob) })
		}
		if len(artifact.Parts) > 0 || !since.holdings.Has(artifact.Blob) {
			lacking = append(lacking, artifact)
		}
	}
	return lacking
}
