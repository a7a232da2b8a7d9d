// Package bindiff makes and applies binary patches, in memory that does not grow with the files.
//
// As in bsdiff, a patch copies stretches of the old file that are only nearly right, and then
// corrects them. That suits programs, in which moved code differs in each address that it holds.
// A patch is meant to be compressed. docs/reference/formats.md has the format.
package bindiff

import (
	"encoding/binary"
	"errors"
)

const (
	// blockSize is how much of the new file one block gives at most.
	blockSize = 2 << 20
	// maxSection leaves room for a correction of every byte.
	maxSection = 2 * blockSize
)

// errMalformed marks a patch that [Diff] did not make, or not from this old file.
var errMalformed = errors.New("the patch is malformed")

// The sections of a block. Keeping like with like helps the compressor.
const (
	steps = iota
	literals
	corrections
	sectionCount
)

// appendCorrections adds what turns draft into want: digits, each after its distance from the last.
//
// The digits are those of the difference of two long little-endian numbers, from -128 to 127. So
// all addresses that moved by one distance get the same digits, wherever their bytes overflow.
func appendCorrections(out, draft, want []byte) []byte {
	var carry, last int
	for i := range want {
		difference := int(want[i]) - int(draft[i]) + carry
		digit := int8(difference)
		carry = (difference - int(digit)) >> 8
		if digit != 0 {
			out = append(binary.AppendUvarint(out, uint64(i-last)), byte(digit))
			last = i + 1
		}
	}
	return out
}

// correct applies corrections to draft.
func correct(draft, corrections []byte) error {
	var carry, at int
	add := func(digit int8) {
		before := draft[at]
		draft[at] += byte(int(digit) - carry)
		carry = (int(draft[at]) - int(before) + carry - int(digit)) >> 8
		at++
	}
	carryTo := func(end int) {
		for carry != 0 && at < end {
			add(0)
		}
		at = end
	}
	for len(corrections) > 0 {
		gap, n := binary.Uvarint(corrections)
		if n <= 0 || n == len(corrections) || gap >= uint64(len(draft)-at) {
			return errMalformed
		}
		carryTo(at + int(gap))
		add(int8(corrections[n]))
		corrections = corrections[n+1:]
	}
	carryTo(len(draft))
	return nil
}
