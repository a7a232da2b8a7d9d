package deflate

// Join returns a segment's bytes of the file. The pieces must take as much text as the segment has, as
// [Measure] tells.
func (s *Segment) Join() ([]byte, error) {
	j := &joiner{Segment: s, at: s.Start}
	j.out.data = make([]byte, 0, len(s.Text)/2)
	err := eachPiece(s.Pieces, j.write)
	return j.out.bytes(), err
}

type joiner struct {
	*Segment
	// at is where the text of the next piece starts.
	at     int
	out    bitWriter
	header bitReader
	code   blockCode
}

func (j *joiner) write(p piece) error {
	switch p.kind {
	case pieceStored:
		j.out.writeBits(j.Text[j.at:], p.size*8)
		j.at += p.size
		return nil
	case pieceTokens:
		return j.writeTokens(j.at + p.size)
	case pieceBits:
		j.out.writeBits(p.data, p.size)
		return nil
	case pieceHeader:
		j.out.writeBits(p.data, p.size)
	}
	j.header.reset(p.data)
	j.header.at++
	if err := j.code.read(&j.header); err != nil || j.header.at != p.size {
		return ErrMalformed
	}
	return nil
}

func (j *joiner) writeTokens(end int) error {
	marks := j.Marks[:end]
	for j.at < end {
		var ok bool
		if marks[j.at] == markAlone {
			ok = j.writeSymbol(&j.code.lengths, uint(j.Text[j.at]), 0, 0)
			j.at++
		} else {
			match := marks.Token(j.at)
			ok = match.IsMatch() && j.writeMatch(match)
			j.at += int(match.Length)
		}
		if !ok {
			return ErrMalformed
		}
	}
	return nil
}

func (j *joiner) writeMatch(match Token) bool {
	number := uint32(match.Length - MinMatch)
	class, extra := classOf(number, lengthFineness)
	symbol := endOfBlock + 1 + class
	if match.Length == MaxMatch {
		symbol = longestSymbol
		extra = 0
	}
	if !j.writeSymbol(&j.code.lengths, symbol, number, extra) {
		return false
	}
	number = uint32(match.Distance - 1)
	class, extra = classOf(number, distanceFineness)
	return j.writeSymbol(&j.code.distances, class, number, extra)
}

// writeSymbol writes a word and the low extra bits of number. It reports whether the code has the symbol.
func (j *joiner) writeSymbol(code *huffman, symbol uint, number uint32, extra uint) bool {
	length := uint(code.lengths[symbol])
	j.out.write(uint32(code.words[symbol])|number&(1<<extra-1)<<length, length+extra)
	return length != 0
}
