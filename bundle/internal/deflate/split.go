package deflate

import (
	"bytes"
	"encoding/binary"
	"io"
)

// Magic is how a gzip member starts.
const Magic = "\x1f\x8b\x08"

// These are from RFC 1952, section 2.3.
const (
	headerSize  = 10
	trailerSize = 8
	flagsAt     = 3

	flagChecksum = 1 << 1
	flagExtra    = 1 << 2
	flagName     = 1 << 3
	flagComment  = 1 << 4
)

// Split takes the gzip file in r apart, and gives each segment to take, which may keep it. It keeps whatever
// follows the last member, and checks no checksum.
func Split(r io.Reader, take func(*Segment) error) error {
	s := &splitter{in: newBitReader(r), take: take}
	s.begin(nil)
	for members := 0; ; members++ {
		if err := s.in.fill(); err != nil {
			return err
		}
		if bytes.HasPrefix(s.ahead(), []byte(Magic)) {
			if err := s.member(); err != nil {
				return err
			}
			continue
		}
		if members == 0 {
			return ErrMalformed
		}
		return s.finish()
	}
}

type splitter struct {
	in   bitReader
	take func(*Segment) error
	// segment is being filled.
	segment *Segment
	code    blockCode
}

// begin starts a segment after some text.
func (s *splitter) begin(before []byte) {
	window := before[max(0, len(before)-Window):]
	size := len(window) + MaxText
	s.segment = &Segment{Text: append(make([]byte, 0, size), window...), Start: len(window), Marks: make(Marks, size)}
	// The segment before drops the bits of a byte that it does not complete.
	s.addSince(s.in.at &^ 7)
}

func (s *splitter) flush() error {
	full := s.segment
	full.Marks = full.Marks[:len(full.Text)]
	s.begin(full.Text)
	return s.take(full)
}

// prepare makes room in the segment, and a lookahead in the reader.
func (s *splitter) prepare() error {
	if err := s.in.fill(); err != nil {
		return err
	}
	if s.room() < MaxMatch || len(s.segment.Pieces) >= fullPieces {
		return s.flush()
	}
	return nil
}

func (s *splitter) room() int { return cap(s.segment.Text) - len(s.segment.Text) }

// ahead returns the bytes at hand.
func (s *splitter) ahead() []byte { return s.in.data[s.in.at/8 : s.in.size] }

func (s *splitter) add(p piece) {
	if p.size > 0 {
		s.segment.Pieces = appendPiece(s.segment.Pieces, p)
	}
}

func (s *splitter) addSince(from int) { s.add(s.in.since(from)) }

// keep adds the next bytes as they are, and makes a lookahead.
func (s *splitter) keep(count int) error {
	for {
		if err := s.prepare(); err != nil || count == 0 {
			return err
		}
		n := min(count, s.in.left())
		if n == 0 {
			return ErrMalformed
		}
		s.add(piece{kind: pieceBits, size: n * 8, data: s.ahead()[:n]})
		s.in.at += n * 8
		count -= n
	}
}

// keepString adds the bytes up to a zero, and that.
func (s *splitter) keepString() error {
	for {
		if end := bytes.IndexByte(s.ahead(), 0); end >= 0 {
			return s.keep(end + 1)
		}
		if err := s.keep(max(s.in.left(), 1)); err != nil {
			return err
		}
	}
}

func (s *splitter) finish() error {
	for s.in.left() > 0 {
		if err := s.keep(s.in.left()); err != nil {
			return err
		}
	}
	s.segment.Marks = s.segment.Marks[:len(s.segment.Text)]
	return s.take(s.segment)
}

func (s *splitter) member() error {
	if err := s.memberHeader(); err != nil {
		return err
	}
	for isLast := false; !isLast; {
		if err := s.prepare(); err != nil {
			return err
		}
		isLast = s.in.peek()&1 == 1
		readBlock := s.codedBlock
		if s.in.peek()>>1&3 == typeStored {
			readBlock = s.storedBlock
		}
		if err := readBlock(); err != nil {
			return err
		}
	}
	from := s.in.at
	s.in.align()
	s.addSince(from)
	return s.keep(trailerSize)
}

func (s *splitter) memberHeader() error {
	flags := s.in.data[s.in.at/8+flagsAt]
	err := s.keep(headerSize)
	if err == nil && flags&flagExtra != 0 {
		err = s.keep(2 + int(binary.LittleEndian.Uint16(s.in.data[s.in.at/8:])))
	}
	if err == nil && flags&flagName != 0 {
		err = s.keepString()
	}
	if err == nil && flags&flagComment != 0 {
		err = s.keepString()
	}
	if err == nil && flags&flagChecksum != 0 {
		err = s.keep(2)
	}
	return err
}

func (s *splitter) storedBlock() error {
	from := s.in.at
	s.in.at += 3
	s.in.align()
	count := s.in.read(16)
	if s.in.read(16) != count^0xffff {
		return ErrMalformed
	}
	s.addSince(from)
	for count > 0 {
		if err := s.prepare(); err != nil {
			return err
		}
		n := min(count, s.in.left(), s.room())
		if n == 0 {
			return ErrMalformed
		}
		s.segment.Text = append(s.segment.Text, s.ahead()[:n]...)
		s.add(piece{kind: pieceStored, size: n})
		s.in.at += n * 8
		count -= n
	}
	return nil
}

func (s *splitter) codedBlock() error {
	from := s.in.at
	s.in.at++
	if err := s.code.read(&s.in); err != nil {
		return err
	}
	header := s.in.since(from)
	header.kind = pieceHeader
	for {
		s.add(header)
		start := len(s.segment.Text)
		endSize := 0
		for endSize == 0 && s.room() >= MaxMatch {
			err := s.in.fill()
			if err == nil {
				endSize, err = s.readTokens()
			}
			if err != nil {
				return err
			}
		}
		s.add(piece{kind: pieceTokens, size: len(s.segment.Text) - start})
		if endSize > 0 {
			s.addSince(s.in.at - endSize)
			return nil
		}
		if err := s.prepare(); err != nil {
			return err
		}
		header.kind = pieceResume
	}
}

// readTokens reads until the reader or the segment needs attention. If it reads the block's end, it returns
// how many bits that has.
func (s *splitter) readTokens() (endSize int, err error) {
	in := &s.in
	text := s.segment.Text[:cap(s.segment.Text)]
	marks := s.segment.Marks
	at := len(s.segment.Text)
	limit := in.size * 8
	if in.source != nil {
		limit -= 64 // No token may run into bytes that are not read yet.
	}
	for endSize == 0 && in.at <= limit && at+MaxMatch <= len(text) {
		ahead := in.peek()
		symbol, size := s.code.lengths.decode(ahead)
		in.at += int(size)
		switch {
		case size == 0:
			return 0, ErrMalformed
		case symbol < endOfBlock:
			text[at] = byte(symbol)
			marks[at] = markAlone
			at++
		case symbol == endOfBlock:
			endSize = int(size)
		default:
			match, ok := s.readMatch(symbol, ahead>>size)
			if !ok || int(match.Distance) > at {
				return 0, ErrMalformed
			}
			marks.Set(at, match)
			from := at - int(match.Distance)
			// A match may overlap itself, and then each copy doubles what there is to copy.
			for end := at + int(match.Length); at < end; {
				at += copy(text[at:end], text[from:at])
			}
		}
	}
	s.segment.Text = text[:at]
	return endSize, nil
}

// readMatch reads what follows a length's symbol.
func (s *splitter) readMatch(symbol uint, ahead uint64) (match Token, ok bool) {
	match.Length = MaxMatch
	if symbol != longestSymbol {
		number, extra := numberOf(symbol-endOfBlock-1, lengthFineness, ahead)
		match.Length = MinMatch + number
		// RFC 1951 gives 258 to its own symbol alone, and the other way to write it would not come back.
		if match.Length >= MaxMatch {
			return match, false
		}
		ahead >>= extra
		s.in.at += int(extra)
	}
	class, size := s.code.distances.decode(ahead)
	number, extra := numberOf(class, distanceFineness, ahead>>size)
	match.Distance = 1 + number
	s.in.at += int(size + extra)
	return match, size != 0 && class < usedDistances
}
