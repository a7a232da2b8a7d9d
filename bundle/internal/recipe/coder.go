package recipe

import (
	"encoding/binary"
	"math/bits"
)

// coder is a binary arithmetic coder. It either encodes or decodes, so that one model serves both.
type coder struct {
	isDecoder bool
	// The code lies from low to high. A decoder has its next four bytes in code.
	low, high, code uint32
	// data is what an encoder has written, or what a decoder has yet to read.
	data []byte
	// isShort is set if a decoder read past the end.
	isShort bool
}

func newEncoder() coder { return coder{high: 1<<32 - 1} }

func newDecoder(data []byte) coder {
	c := coder{isDecoder: true, high: 1<<32 - 1, data: data}
	for range 4 {
		c.shiftIn()
	}
	return c
}

func (c *coder) shiftIn() {
	c.code <<= 8
	if len(c.data) == 0 {
		c.isShort = true
		return
	}
	c.code |= uint32(c.data[0])
	c.data = c.data[1:]
}

// finish returns all that an encoder wrote.
func (c *coder) finish() []byte { return binary.BigEndian.AppendUint32(c.data, c.low) }

// odds learns the answers to one question. The zero value expects either.
type odds struct {
	// lean is the chance of a yes, less a half, in units of 2^-24.
	lean int32
	seen int32
}

const (
	half = 1 << 23
	// maxSeen keeps odds able to change.
	maxSeen = 1023
)

// rates has 1/(seen+1.5), in units of 2^-16.
var rates = func() (rates [maxSeen + 1]int32) {
	for seen := range rates {
		rates[seen] = int32(1 << 17 / (2*seen + 3))
	}
	return rates
}()

// ask codes an answer, and returns it. A decoder ignores the one that it is given.
func (c *coder) ask(o *odds, yes bool) bool {
	chance := uint64(o.lean+half)>>8 | 1
	middle := c.low + uint32(uint64(c.high-c.low)*chance>>16)
	if c.isDecoder {
		yes = c.code <= middle
	}
	goal := int32(-half)
	if yes {
		c.high = middle
		goal = half - 1
	} else {
		c.low = middle + 1
	}
	o.lean += int32(int64(goal-o.lean) * int64(rates[o.seen]) >> 16)
	o.seen = min(o.seen+1, maxSeen)
	for c.low>>24 == c.high>>24 {
		if c.isDecoder {
			c.shiftIn()
		} else {
			c.data = append(c.data, byte(c.low>>24))
		}
		c.low <<= 8
		c.high = c.high<<8 | 0xff
	}
	return yes
}

// numberOdds learns numbers from 1 to 2^16-1, by their width and their first bits.
type numberOdds struct {
	wider [16]odds
	bits  [17][4]odds
}

// number codes a number, and returns it.
func (c *coder) number(o *numberOdds, value int32) int32 {
	width := 1
	for width < len(o.wider) && c.ask(&o.wider[width], bits.Len32(uint32(value)) > width) {
		width++
	}
	known := int32(1)
	for bit := width - 2; bit >= 0; bit-- {
		context := known
		if known >= 4 {
			context = 0
		}
		known = known*2 + int32(flag(c.ask(&o.bits[width][context], value>>bit&1 == 1)))
	}
	return known
}

func flag(set bool) int {
	if set {
		return 1
	}
	return 0
}
