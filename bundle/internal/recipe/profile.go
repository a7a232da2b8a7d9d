package recipe

import (
	"encoding/binary"

	"github.com/spraycan/spraycan/bundle/internal/deflate"
)

// maxTries bounds the work for one token.
const maxTries = 4096

// Profile describes a compressor's search. Each recipe starts with its own, so a later spraycan may choose others.
type Profile struct {
	// Shortest is the least length of a match, and how many bytes are hashed.
	Shortest int32
	// Reach is the greatest distance, and ShortReach that of a match of the least length.
	Reach, ShortReach int32
	// A search tries this many positions, a quarter of them if it has a Good match to beat, and ends at a match
	// that is long Enough.
	Tries, Good, Enough int32
	// A match that is shorter than Lazy gives way to a longer one at the next byte.
	Lazy int32
	// Of a match that is longer than Inserted, only the first position and a Tail of the last ones are found later.
	Inserted, Tail int32
	// Trust is the number of right hints in a row after which a hint is tried before any search.
	Trust int32
}

// field is a number of a Profile, with its bounds.
type field struct {
	value       *int32
	least, most uint64
}

func (p *Profile) fields() []field {
	const longest = deflate.MaxMatch
	return []field{
		{&p.Shortest, deflate.MinMatch, hashed},
		{&p.Reach, 1, deflate.Window},
		{&p.ShortReach, 0, deflate.Window},
		{&p.Tries, 0, maxTries},
		{&p.Good, 1, longest},
		{&p.Enough, deflate.MinMatch, longest},
		{&p.Lazy, 0, longest},
		{&p.Inserted, 1, longest},
		{&p.Tail, 0, longest},
		{&p.Trust, 0, deflate.MaxText},
	}
}

func (p Profile) appendTo(out []byte) []byte {
	for _, f := range p.fields() {
		out = binary.AppendUvarint(out, uint64(*f.value))
	}
	return out
}

func readProfile(recipe []byte) (p Profile, rest []byte, err error) {
	for _, f := range p.fields() {
		value, n := binary.Uvarint(recipe)
		if n <= 0 || value < f.least || value > f.most {
			return p, nil, ErrMalformed
		}
		*f.value = int32(value)
		recipe = recipe[n:]
	}
	return p, recipe, nil
}
