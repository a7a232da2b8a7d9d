// Package sketch estimates how much of one text another has, from small samples of both.
//
// A sample has the lowest hashes of all the text's windows of 32 bytes. So two texts that share a
// window agree on whether to sample it, wherever it lies.
package sketch

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
)

// kept hashes give a share to within about a hundredth.
const kept = 2048

// gear has a number for each byte. PCG gives the same ones in every version of Go.
var gear = func() (gear [256]uint64) {
	random := rand.NewPCG(1, 2)
	for i := range gear {
		gear[i] = random.Uint64()
	}
	return gear
}()

// Sketch is the sample of a text.
type Sketch struct {
	// hashes are in order. They are all that the text has up to limit.
	hashes []uint64
	limit  uint64
}

// Writer samples what is written to it.
type Writer struct {
	hashes      map[uint64]bool
	hash, limit uint64
}

// NewWriter returns a Writer that has seen no text.
func NewWriter() *Writer { return &Writer{hashes: map[uint64]bool{}, limit: math.MaxUint64} }

func (w *Writer) Write(p []byte) (int, error) {
	hash := w.hash
	for _, b := range p {
		last := hash
		hash = hash<<2 + gear[b]
		if hash <= w.limit && hash != last { // A long run of one byte has one hash.
			w.add(hash)
		}
	}
	w.hash = hash
	return len(p), nil
}

func (w *Writer) add(hash uint64) {
	w.hashes[hash] = true
	if len(w.hashes) == 2*kept {
		w.limit = w.Sketch().limit
		maps.DeleteFunc(w.hashes, func(hash uint64, _ bool) bool { return hash > w.limit })
	}
}

// Sketch returns the sample of the text so far.
func (w *Writer) Sketch() Sketch {
	hashes := slices.Sorted(maps.Keys(w.hashes))
	if len(hashes) <= kept {
		return Sketch{hashes, w.limit}
	}
	return Sketch{slices.Clone(hashes[:kept]), hashes[kept-1]}
}

// Share returns the part of s, from 0 to 1, that candidate has and none of the taken ones.
func (s Sketch) Share(candidate Sketch, taken ...Sketch) float64 {
	limit := candidate.limit
	for _, other := range taken {
		limit = min(limit, other.limit)
	}
	var compared, found int
	for _, hash := range s.hashes {
		if hash > limit {
			break
		}
		compared++
		if candidate.has(hash) && !slices.ContainsFunc(taken, func(other Sketch) bool { return other.has(hash) }) {
			found++
		}
	}
	return float64(found) / float64(max(compared, 1))
}

func (s Sketch) has(hash uint64) bool {
	_, found := slices.BinarySearch(s.hashes, hash)
	return found
}
