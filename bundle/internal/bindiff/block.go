// Package bindiff makes and applies binary patches, in memory that does not grow with the files.
//
// As in bsdiff, a patch copies stretches of the old file that are only nearly right, and then
// corrects them. That suits programs, in which moved code differs in each address that it holds.
// A patch is meant to be compressed. docs/reference/patches.md has the format.
package bindiff

import (
	"encoding/binary"
	"errors"
	"io"
	"iter"
)

const (
	// BlockSize is how much of the new file one block gives at most.
	BlockSize = 2 << 20
	// MaxSection leaves room for a correction of every byte.
	MaxSection = 2 * BlockSize
)

// ErrMalformed marks a patch that [Index.Diff] did not make, or not from this old file.
var ErrMalformed = errors.New("the patch is malformed")

// A block's sections are its steps, literals and corrections. Keeping like with like helps the compressor.
const sectionCount = 3

// Block says how to make up to [BlockSize] bytes of the new file.
type Block struct {
	size int
	// What the copies leave open are literals.
	copies                []stretch
	literals, corrections []byte
}

// stretch is size bytes at the offset at in a block, which come from the offset from in the old file.
type stretch struct {
	at, size int32
	from     int64
}

func (s stretch) end() int { return int(s.at + s.size) }

// Trace makes the block's copies from another file, which says something about each byte of the old one.
// It leaves out as it is where the block has literals.
func (b *Block) Trace(out []byte, file io.ReaderAt) error {
	for _, c := range b.copies {
		if n, err := file.ReadAt(out[c.at:c.end()], c.from); n < int(c.size) {
			return malformed(err)
		}
	}
	return nil
}

// Corrected yields the offsets of the bytes that have a correction.
func (b *Block) Corrected() iter.Seq[int] {
	return func(yield func(int) bool) {
		at := -1
		for rest := b.corrections; len(rest) > 0; {
			gap, n := binary.Uvarint(rest)
			at += int(gap) + 1
			rest = rest[n+1:]
			if !yield(at) {
				return
			}
		}
	}
}

// appendCorrections adds what turns draft into want: digits, each after its distance from the last.
//
// The digits are those of the difference of two long little-endian numbers, from -128 to 127. So
// all addresses that moved by one distance get the same digits, wherever their bytes overflow.
func appendCorrections(out, draft, want []byte) []byte {
	var carry, last int
	for i := 0; i < len(want); i++ {
		if carry == 0 && want[i] == draft[i] {
			i += commonPrefix(want[i:], draft[i:]) - 1
			continue
		}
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
			return ErrMalformed
		}
		carryTo(at + int(gap))
		add(int8(corrections[n]))
		corrections = corrections[n+1:]
	}
	carryTo(len(draft))
	return nil
}
