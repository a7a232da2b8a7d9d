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

// prunedBundle is what a site keeps of a bundle that is gone, so that its number is never given to another lock.
type prunedBundle struct {
	Manifest string `json:"manifest"`
	// Lock is empty if it is not known.
	Lock string `json:"lock,omitempty"`
}

// prunedBundles reads pruned.json, which is keyed by the bundles' IDs.
func (s *Site) prunedBundles() (map[string]prunedBundle, error) {
	known := map[string]prunedBundle{}
	data, err := os.ReadFile(s.path(prunedFile))
	if errors.Is(err, fs.ErrNotExist) {
		return known, nil
	}
	if err != nil {
		return nil, err
	}
	if json.Unmarshal(data, &known) != nil || known == nil {
		return nil, fmt.Errorf("%s is damaged; restore it, "+
			"or remove it to let the numbers of pruned bundles be used again",
			s.path(prunedFile))
	}
	return known, nil
}

// Pruned returns the IDs of the bundles that a prune has ever removed. Some may be installed again.
func (s *Site) Pruned() ([]string, error) {
	known, err := s.prunedBundles()
	return slices.Sorted(maps.Keys(known)), err
}

func (s *Site) recordPruned(records []record) error {
	known, err := s.prunedBundles()
	if err != nil {
		return err
	}
	before := maps.Clone(known)
	for _, r := range records {
		known[r.id()] = prunedBundle{Manifest: r.Manifest.Digest, Lock: s.lockDigest(r)}
	}
	if maps.Equal(before, known) {
		return nil // A prune that was killed has written it, and may have had no room to spare.
	}
	return writeEvenIfFull(s, prunedFile, known)
}

// checkNotReused refuses another lock under the name and number of a pruned bundle.
func (s *Site) checkNotReused(reader *bundle.Reader) error {
	known, err := s.prunedBundles()
	if err != nil {
		return err
	}
	m := reader.Manifest
	was, pruned := known[m.ID()]
	if !pruned || was.Manifest == store.Describe(reader.Raw).Digest || m.Lock.HasDigest(was.Lock) {
		return nil
	}
	return fmt.Errorf("the site had %s until it was pruned, with another lock; build from the newest spraycan.lock, "+
		"so that the sequence number grows, or under another name", m.ID())
}
