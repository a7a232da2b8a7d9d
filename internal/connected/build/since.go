package build

import (
	"bufio"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/bigjson"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/imagescan"
	"github.com/spraycan/spraycan/internal/layout"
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
	installer manifests.Blob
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
	content := bufio.NewReader(file)
	if bundle.HasMagic(content) {
		m, err := bundle.Peek(content)
		if err != nil {
			return base{}, fault.Usage.Errorf("--since %s: %w", path, err)
		}
		installer, _ := m.Installer()
		return base{holdings: m.Holdings(), path: path, artifacts: m.Lock.Artifacts, installer: installer}, nil
	}
	since, err := readLockOrStatus(content)
	if err != nil {
		return base{}, fault.Usage.Errorf("--since %s is no lock, bundle or output of `spraycan status --json`: %w",
			path, err)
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
	err = bigjson.Unmarshal(data, &either)
	// A lock of a newer format may not decode, and is refused by Validate.
	switch {
	case err != nil && either.Format <= manifests.LockFormat:
		return base{}, err
	case either.Holdings != nil:
		return base{holdings: either.Holdings, isSite: true}, nil
	case either.Artifacts == nil && either.Format <= manifests.LockFormat:
		return base{}, errors.New(`it has neither "artifacts" nor "holdings"`)
	}
	// A lock does not tell which repository indexes were made of it, so those all travel.
	lock := &either.Lock
	manifest := &bundle.Manifest{Name: lock.Name, Sequence: lock.Sequence, Lock: lock}
	return base{holdings: manifest.Holdings()}, lock.Validate()
}

// checkBase refuses a delta that its own base shows to be of no use, as that would cost a transfer.
func (b *builder) checkBase(lock *manifests.Lock) error {
	if b.base.holdings == nil {
		return nil
	}
	const advice = "build from the newest spraycan.lock, so that the sequence number grows"
	path := b.target.Since
	id := layout.BundleID(lock.Name, lock.Sequence)
	heldLock := b.base.holdings.Locks[id]
	isHeld := heldLock != ""
	isNewNumber := b.Earlier == nil || b.Earlier.Sequence != lock.Sequence
	switch {
	case isHeld && !lock.HasDigest(heldLock):
		return fault.Usage.Errorf("%s has %s already, with another lock, so a site would refuse this one; %s",
			path, id, advice)
	case isHeld && isSameFile(path, b.LockPath):
		return fault.Usage.Errorf("%s has moved on to %s, so the delta would be empty; "+
			"give --since a copy of the site's lock, its bundle or its status", path, id)
	case isHeld && !b.base.isSite: // The copy was made after a refresh, and not before.
		b.Log.Warnf("%s is %s itself, so the delta is of no use to a site that has an earlier one; "+
			"give --since what the site has", path, id)
		return nil
	case isHeld || b.base.newest(lock.Name) <= lock.Sequence:
		return nil
	case isNewNumber:
		return fault.Usage.Errorf("%s has a later bundle than %s, so that number is taken; %s", path, id, advice)
	}
	b.Log.Warnf("%s has a later bundle than %s, so `install` will need --allow-older", path, id)
	return nil
}

// newest returns the highest sequence number that the base has under a name.
func (since base) newest(name string) (newest int) {
	for _, id := range since.holdings.Bundles {
		if held, sequence, ok := layout.ParseBundleID(id); ok && held == name {
			newest = max(newest, sequence)
		}
	}
	return newest
}

func isSameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// lacking returns what must be fetched of artifacts. Charts are all read, for their index.
func (since base) lacking(artifacts []manifests.Artifact) (lacking []manifests.Artifact) {
	if since.holdings == nil {
		return artifacts
	}
	isHeld := func(part manifests.Part) bool { return since.holdings.Has(part.Blob) }
	for _, artifact := range artifacts {
		if !artifact.Kind.Info().Indivisible {
			artifact.Parts = slices.DeleteFunc(slices.Clone(artifact.Parts), isHeld)
		}
		if len(artifact.Parts) > 0 || !since.holdings.Has(artifact.Blob) {
			lacking = append(lacking, artifact)
		}
	}
	return lacking
}

// readByPlan returns the blobs of the base that a plan may read, although they do not travel.
func (since base) readByPlan() (blobs []manifests.Blob) {
	for _, a := range since.artifacts {
		if a.Kind.Info().ReadByPlan || a.MayBeManifest() && a.Size <= imagescan.MaxSize {
			blobs = append(blobs, a.Blobs()...)
		}
	}
	return blobs
}
