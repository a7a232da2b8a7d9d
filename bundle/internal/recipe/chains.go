package recipe

import (
	"encoding/binary"
	"math/bits"

	"github.com/spraycan/spraycan/bundle/internal/deflate"
)

// hashed is how many bytes must follow a position for it to be in a chain.
const hashed = 8

// chains link each position of a text to the last one before it whose first bytes have the same hash.
type chains struct {
	text []byte
	// width is the number of those bytes.
	width int32
	// heads has the last position of each hash, and earlier the one before each position, both plus one.
	heads   [1 << 17]int32
	earlier [2 * deflate.Window]int32
	// next is the first position that was neither inserted nor passed over.
	next int
}

// insert puts the positions up to at into their chains, but none that is out of reach.
func (c *chains) insert(at int) {
	last := min(at, len(c.text)-hashed)
	for i := max(c.next, at-deflate.Window); i <= last; i++ {
		head := &c.heads[c.hash(binary.LittleEndian.Uint64(c.text[i:]))%uint32(len(c.heads))]
		c.earlier[uint(i)%uint(len(c.earlier))] = *head
		*head = int32(i + 1)
	}
	c.next = max(c.next, at+1)
}

// hash is zlib's for three bytes and Go's for four, as their collisions use up a search too.
func (c *chains) hash(ahead uint64) uint32 {
	switch c.width {
	case 3:
		return uint32(ahead&0xff<<10^ahead>>8&0xff<<5^ahead>>16&0xff) & 0x7fff
	case 4:
		return bits.ReverseBytes32(uint32(ahead)) * 0x1e35a7bd >> 15
	}
	return uint32(ahead << (64 - 8*c.width) * 0x9e3779b97f4a7c15 >> 47)
}

// first returns the nearest earlier position in the chain of at, or less than 0.
func (c *chains) first(at int) int {
	if at+hashed > len(c.text) {
		return -1
	}
	c.insert(at)
	return c.before(at)
}

func (c *chains) before(at int) int { return int(c.earlier[uint(at)%uint(len(c.earlier))]) - 1 }
