package bindiff

import (
	"encoding/binary"
	"io"
)

// Writer writes the blocks of one patch, in their order.
type Writer struct {
	w io.Writer
	// from is where in the old file the last copy ended, plus the literals since.
	from int64
}

// NewWriter returns a Writer to w.
func NewWriter(w io.Writer) *Writer { return &Writer{w: w} }

// Write writes a block.
func (w *Writer) Write(b *Block) error {
	for _, section := range [sectionCount][]byte{w.steps(b), b.literals, b.corrections} {
		if err := WriteSection(w.w, section); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) steps(b *Block) (list []byte) {
	add := func(fresh, copied int, jump int64) {
		list = binary.AppendUvarint(list, uint64(fresh))
		list = binary.AppendUvarint(list, uint64(copied))
		list = binary.AppendVarint(list, jump)
		w.from += int64(fresh+copied) + jump
	}
	done := 0
	for _, c := range b.copies {
		fresh := int(c.at) - done
		add(fresh, int(c.size), c.from-w.from-int64(fresh))
		done = c.end()
	}
	if done < b.size {
		add(b.size-done, 0, 0)
	}
	return list
}

// minFlushed is the size from which a section is worth the compressor's tables of its own.
const minFlushed = 2 << 10

// WriteSection writes data after its length. If w is a compressor, a long section ends its block.
func WriteSection(w io.Writer, data []byte) error {
	if _, err := w.Write(binary.AppendUvarint(nil, uint64(len(data)))); err != nil {
		return err
	}
	if _, err := w.Write(data); err != nil {
		return err
	}
	if compressor, ok := w.(interface{ Flush() error }); ok && len(data) >= minFlushed {
		return compressor.Flush()
	}
	return nil
}
