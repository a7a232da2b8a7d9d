package deflate

import "math/bits"

// These are from RFC 1951, section 3.2.
const (
	maxCodeLength = 15
	endOfBlock    = 256
	// The length 258 has a symbol of its own.
	longestSymbol   = 285
	lengthSymbols   = 288
	distanceSymbols = 32
	usedDistances   = 30

	typeStored  = 0
	typeFixed   = 1
	typeDynamic = 2

	// quickBits is how many bits one look into a table decodes.
	quickBits = 10
)

// huffman is a canonical code. It need not use all its words.
type huffman struct {
	lengths [lengthSymbols]uint8
	// words are in the order in which their bits are written.
	words [lengthSymbols]uint16
	// quick has symbol<<4|length for each short word and whatever follows it.
	quick [1 << quickBits]uint16
	// counts has the number of words of each length, and sorted their symbols.
	counts [maxCodeLength + 1]int
	sorted [lengthSymbols]uint16
}

func (h *huffman) build(lengths []uint8) error {
	*h = huffman{}
	copy(h.lengths[:], lengths)
	for _, length := range lengths {
		h.counts[length]++
	}
	h.counts[0] = 0
	var nextWord, nextRank [maxCodeLength + 1]int
	for length := 1; length <= maxCodeLength; length++ {
		nextWord[length] = (nextWord[length-1] + h.counts[length-1]) * 2
		nextRank[length] = nextRank[length-1] + h.counts[length-1]
		if nextWord[length]+h.counts[length] > 1<<length {
			return ErrMalformed
		}
	}
	for symbol, length := range lengths {
		if length == 0 {
			continue
		}
		h.words[symbol] = bits.Reverse16(uint16(nextWord[length])) >> (16 - length)
		h.sorted[nextRank[length]] = uint16(symbol)
		nextWord[length]++
		nextRank[length]++
		for i := int(h.words[symbol]); length <= quickBits && i < len(h.quick); i += 1 << length {
			h.quick[i] = uint16(symbol)<<4 | uint16(length)
		}
	}
	return nil
}

// decode returns the symbol that ahead starts with, and its length. That is 0 if there is none.
func (h *huffman) decode(ahead uint64) (symbol, length uint) {
	entry := uint(h.quick[ahead%(1<<quickBits)])
	if entry == 0 {
		entry = h.decodeLong(ahead)
	}
	return entry >> 4, entry & 15
}

func (h *huffman) decodeLong(ahead uint64) uint {
	// beyond is how many words the bits so far lie past those of all shorter lengths.
	var beyond, rank int
	for length := 1; length <= maxCodeLength; length++ {
		beyond = beyond*2 + int(ahead&1)
		ahead >>= 1
		if beyond < h.counts[length] {
			return uint(h.sorted[rank+beyond])<<4 | uint(length)
		}
		beyond -= h.counts[length]
		rank += h.counts[length]
	}
	return 0
}

// blockCode is the two codes of a block.
type blockCode struct{ lengths, distances huffman }

// read reads a block's header from its type on.
func (c *blockCode) read(r *bitReader) error {
	var lengths [lengthSymbols + distanceSymbols]uint8
	lengthCount := lengthSymbols
	distanceCount := distanceSymbols
	switch r.read(2) {
	case typeFixed:
		for symbol := range lengths {
			lengths[symbol] = fixedLength(symbol)
		}
	case typeDynamic:
		lengthCount = 257 + r.read(5)
		distanceCount = 1 + r.read(5)
		if err := readLengths(r, lengths[:lengthCount+distanceCount]); err != nil {
			return err
		}
	default:
		return ErrMalformed
	}
	if err := c.lengths.build(lengths[:lengthCount]); err != nil {
		return err
	}
	return c.distances.build(lengths[lengthCount:][:distanceCount])
}

// fixedLength counts the distances on from the lengths.
func fixedLength(symbol int) uint8 {
	switch {
	case symbol >= lengthSymbols:
		return 5
	case symbol < 144 || symbol >= 280:
		return 8
	case symbol < endOfBlock:
		return 9
	}
	return 7
}

var lengthOrder = [...]int{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}

// readLengths reads the lengths of a dynamic block's words, which have a code of their own.
func readLengths(r *bitReader, lengths []uint8) error {
	var own [len(lengthOrder)]uint8
	for _, symbol := range lengthOrder[:4+r.read(4)] {
		own[symbol] = uint8(r.read(3))
	}
	var code huffman
	if err := code.build(own[:]); err != nil {
		return err
	}
	for at := 0; at < len(lengths); {
		symbol, size := code.decode(r.peek())
		r.at += int(size)
		var value uint8
		repeats := 1
		switch {
		case size == 0 || symbol == 16 && at == 0:
			return ErrMalformed
		case symbol < 16:
			value = uint8(symbol)
		case symbol == 16:
			value = lengths[at-1]
			repeats = 3 + r.read(2)
		case symbol == 17:
			repeats = 3 + r.read(3)
		default:
			repeats = 11 + r.read(7)
		}
		if at+repeats > len(lengths) {
			return ErrMalformed
		}
		for range repeats {
			lengths[at] = value
			at++
		}
	}
	return nil
}

// Lengths and distances are counted from their least. Such a number is coded as a class and extra bits, and
// the classes double in width after every 1<<fineness.
const (
	lengthFineness   = 2
	distanceFineness = 1
)

// classOf returns a number's class, and how many of its low bits follow.
func classOf(number uint32, fineness int) (class, extra uint) {
	extra = uint(max(bits.Len32(number)-fineness-1, 0))
	return extra<<fineness + uint(number>>extra), extra
}

// numberOf returns the number of a class whose extra bits start ahead, and how many those are.
func numberOf(class uint, fineness int, ahead uint64) (number int32, extra uint) {
	extra = max(class>>fineness, 1) - 1
	return int32((class-extra<<fineness)<<extra | uint(ahead)&(1<<extra-1)), extra
}
