package site

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/store"
)

const prunedFile = "pruned.json"

// memory is what a site keeps of a pruned bundle, so that its number is never given to another lock.
type memory struct {
	Manifest string `json:"manifest"`
	// Lock is empty if it is not known.
	Lock string `json:"lock,omitempty"`
}

// memories are by the bundles' IDs.
func (s *Site) memories() (map[string]memory, error) {
	known := map[string]memory{}
	data, err := os.ReadFile(s.path(prunedFile))
	if errors.Is(err, fs.ErrNotExist) {
		return known, nil
	} else if err != nil {
		return nil, err
	}
	if json.Unmarshal(data, &known) != nil || known == nil {
		return nil, fmt.Errorf("%s is damaged; restore it, or remove it to let the numbers of pruned bundles be used again", s.path(prunedFile))
	}
	return known, nil
}

// Pruned returns the IDs of the bundles that a prune has ever removed. Some may be installed again.
func (s *Site) Pruned() ([]string, error) {
	known, err := s.memories()
	return slices.Sorted(maps.Keys(known)), err
}

func (s *Site) remember(records []record) error {
	known, err := s.memories()
	if err != nil {
		return err
	}
	before := maps.Clone(known)
	for _, r := range records {
		known[r.id()] = memory{Manifest: r.Manifest.Digest, Lock: s.lockDigest(r)}
	}
	if maps.Equal(before, known) {
		return nil // A prune that was killed has written it, and may have had no room to spare.
	}
	return writeOnAnyDisk(s, prunedFile, known)
}

// checkNotReused refuses another lock under the name and number of a pruned bundle.
func (s *Site) checkNotReused(reader *bundle.Reader) error {
	known, err := s.memories()
	was, pruned := known[reader.Manifest.ID()]
	if !pruned || was.Manifest == store.Describe(reader.Raw).Digest || reader.Manifest.Lock.HasDigest(was.Lock) {
		return err
	}
	return fmt.Errorf("the site had %s until it was pruned, with another lock; build from the newest spraycan.lock, so that the sequence number grows, or under another name", reader.Manifest.ID())
}
