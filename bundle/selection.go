package bundle

import "github.com/spraycan/spraycan/manifests"

// Selection is the part of a bundle's content that must be decoded to have some blobs.
type Selection struct {
	carried  map[manifests.Blob]Entry
	isAtHand func(manifests.Blob) bool
	// possible says of each blob so far whether it can be had.
	possible, selected map[manifests.Blob]bool
}

// Select returns an empty Selection, for one who has the blobs that are at hand. It asks once for each.
func (m *Manifest) Select(isAtHand func(manifests.Blob) bool) *Selection {
	return &Selection{m.Carried(), isAtHand, map[manifests.Blob]bool{}, map[manifests.Blob]bool{}}
}

// Add selects a blob with the bases that it needs, and reports whether it can be had.
func (s *Selection) Add(blob manifests.Blob) bool {
	if possible, isKnown := s.possible[blob]; isKnown {
		return possible
	}
	s.possible[blob] = s.isAtHand(blob)
	entry, isCarried := s.carried[blob]
	if s.possible[blob] || !isCarried {
		return s.possible[blob]
	}
	for _, base := range entry.Bases() {
		if !s.Add(base) {
			return false
		}
	}
	s.possible[blob] = true
	s.selected[blob] = true
	return true
}

// Has reports whether a blob is to be decoded.
func (s *Selection) Has(blob manifests.Blob) bool { return s.selected[blob] }
