package deflate

import (
	"encoding/binary"
	"errors"
	"io"
)

const (
	readSize = 64 << 10
	// lookahead is more than the longest header of a block takes.
	lookahead = 1 << 10
)

// bitReader reads bits, lowest first. Past the end it reads zeros, and the next fill fails.
type bitReader struct {
	// source is nil once data holds the end.
	source io.Reader
	// data has size bytes, and then a lookahead of zeros.
	data []byte
	size int
	// at counts bits.
	at int
}

func newBitReader(source io.Reader) bitReader {
	return bitReader{source: source, data: make([]byte, readSize+lookahead)}
}

// reset makes a reader without a source read data.
func (r *bitReader) reset(data []byte) {
	r.data = append(append(r.data[:0], data...), make([]byte, lookahead)...)
	r.size = len(data)
	r.at = 0
}

// fill makes sure of a lookahead, or of all that is left.
func (r *bitReader) fill() error {
	if r.at > r.size*8 {
		return ErrMalformed
	}
	if r.source == nil || r.left() >= lookahead {
		return nil
	}
	r.size = copy(r.data, r.data[r.at/8:r.size])
	r.at %= 8
	for r.source != nil && r.size < readSize {
		n, err := r.source.Read(r.data[r.size:readSize])
		r.size += n
		if errors.Is(err, io.EOF) {
			r.source = nil
			clear(r.data[r.size:])
		} else if err != nil {
			return err
		}
	}
	return nil
}

// left is the number of bytes at hand, with the one that is partly read.
func (r *bitReader) left() int { return r.size - r.at/8 }

// peek returns the next 57 bits or more.
func (r *bitReader) peek() uint64 { return binary.LittleEndian.Uint64(r.data[r.at>>3:]) >> (r.at & 7) }

func (r *bitReader) read(count int) int {
	value := r.peek() & (1<<count - 1)
	r.at += count
	return int(value)
}

func (r *bitReader) align() { r.at += -r.at & 7 }

// since returns the bits that were read from a position on, with no fill between.
func (r *bitReader) since(from int) piece {
	p := piece{kind: pieceBits, size: r.at - from}
	end := r.at
	for r.at = from; r.at < end; {
		p.data = append(p.data, byte(r.read(min(8, end-r.at))))
	}
	return p
}

// bitWriter writes bits, lowest first.
type bitWriter struct {
	data []byte
	// pending has count bits, fewer than 32.
	pending uint64
	count   uint
}

// write takes up to 32 bits.
func (w *bitWriter) write(value uint32, count uint) {
	w.pending |= uint64(value) << (w.count & 63)
	w.count += count
	if w.count >= 32 {
		w.data = binary.LittleEndian.AppendUint32(w.data, uint32(w.pending))
		w.pending >>= 32
		w.count -= 32
	}
}

// writeBits writes the first count bits of data.
func (w *bitWriter) writeBits(data []byte, count int) {
	whole := data[:count/8]
	if w.count%8 == 0 {
		w.data = append(w.bytes(), whole...)
	} else {
		for _, b := range whole {
			w.write(uint32(b), 8)
		}
	}
	if rest := uint(count % 8); rest > 0 {
		w.write(uint32(data[count/8])&(1<<rest-1), rest)
	}
}

// bytes returns the whole bytes that were written.
func (w *bitWriter) bytes() []byte {
	for ; w.count >= 8; w.count -= 8 {
		w.data = append(w.data, byte(w.pending))
		w.pending >>= 8
	}
	return w.data
}
