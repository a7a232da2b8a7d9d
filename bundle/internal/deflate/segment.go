// Package deflate takes a gzip file apart into its text and the way in which that was coded, and puts the
// very same bytes together again. It uses no other compressor, so neither depends on the version of Go.
//
// docs/reference/patches.md has the format of the pieces and the marks.
package deflate

import (
	"encoding/binary"
	"errors"
)

const (
	// Window is how far back a match can reach.
	Window = 32 << 10
	// MinMatch is the least length of a match.
	MinMatch = 3
	// MaxMatch is the greatest.
	MaxMatch = 258
	// MaxText is how much text one segment has at most.
	MaxText = 2 << 20
	// A segment ends once its pieces take this much.
	fullPieces = 1 << 20
)

// ErrMalformed marks a file that cannot be taken apart, or a segment that cannot be put together.
var ErrMalformed = errors.New("the deflate stream is malformed")

// Segment is a part of a file that can be put together without the others.
type Segment struct {
	// Text has up to a Window of earlier text, and from Start on the segment's own.
	Text  []byte
	Start int
	// Marks has a mark for each byte of Text. Those before Start are Unknown.
	Marks Marks
	// Pieces lists what the file is made of.
	Pieces []byte
}

// Stored returns the segment of a file that is not compressed.
func Stored(text []byte) *Segment {
	return &Segment{Text: text, Pieces: appendPiece(nil, piece{kind: pieceStored, size: len(text)})}
}

// The kinds of piece.
const (
	// pieceStored is text as it is, and pieceTokens is text in the present code.
	pieceStored = iota
	pieceTokens
	// pieceBits is bits as they are: a member's header, a block's end, padding, and so on.
	pieceBits
	// pieceHeader is a block's header, which sets the code. pieceResume sets it too, and gives no bits.
	pieceHeader
	pieceResume

	kindBits = 3
)

type piece struct {
	kind int
	// size counts bytes of text, or else the bits in data.
	size int
	data []byte
}

func (p piece) isText() bool { return p.kind <= pieceTokens }

func appendPiece(list []byte, p piece) []byte {
	return append(binary.AppendUvarint(list, uint64(p.size<<kindBits|p.kind)), p.data...)
}

// eachPiece visits the pieces of a list.
func eachPiece(list []byte, visit func(piece) error) error {
	for len(list) > 0 {
		head, n := binary.Uvarint(list)
		if n <= 0 || head>>kindBits > MaxText {
			return ErrMalformed
		}
		list = list[n:]
		p := piece{kind: int(head & (1<<kindBits - 1)), size: int(head >> kindBits)}
		dataSize := (p.size + 7) / 8
		if p.isText() {
			dataSize = 0
		}
		if p.kind > pieceResume || p.size == 0 || dataSize > len(list) {
			return ErrMalformed
		}
		p.data = list[:dataSize]
		list = list[dataSize:]
		if err := visit(p); err != nil {
			return err
		}
	}
	return nil
}

// Span is a stretch of a segment's own text, which no token crosses.
type Span struct{ Start, End int32 }

// Measure returns how much text a list of pieces takes, and which of that is coded as tokens.
func Measure(pieces []byte) (size int, coded []Span, err error) {
	err = eachPiece(pieces, func(p piece) error {
		if p.kind == pieceTokens {
			coded = append(coded, Span{int32(size), int32(size + p.size)})
		}
		if p.isText() {
			size += p.size
		}
		if size > MaxText {
			return ErrMalformed
		}
		return nil
	})
	return size, coded, err
}
