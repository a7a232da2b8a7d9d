package bindiff

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
)

const (
	// seedSize bytes in a row must be equal for a stretch of the old file to be found.
	seedSize = 16
	// The index has at most 2^maxSlotBits slots. Past that, seeds lie further apart.
	maxSlotBits = 23
	minStride   = 8

	pageSize  = 4 << 10
	pageCount = 2 << 10
)

// oldFile finds seeds in the old file, and reads it through a small cache. A mapped file would be
// simpler, and would count as the process's memory.
type oldFile struct {
	file io.ReaderAt
	size int64
	// err is the first failure to read. Pages are then wrong, and the patch is dropped.
	err error

	stride   int64
	slotBits int
	// A slot has a seed's number plus one in its low slotBits, and more of its hash above.
	slots []uint32
	pages [pageCount]struct {
		start int64
		data  []byte
	}
}

func indexOld(file io.ReaderAt, size int64) (*oldFile, error) {
	o := &oldFile{file: file, size: size, stride: max(minStride, size>>maxSlotBits+1)}
	o.slotBits = bits.Len64(uint64(size / o.stride))
	o.slots = make([]uint32, 1<<o.slotBits)
	in := bufio.NewReaderSize(io.NewSectionReader(file, 0, size), 256<<10)
	for number := uint32(1); ; number++ {
		seed, err := in.Peek(seedSize)
		if err == nil {
			slot, tag := o.hash(seed)
			o.slots[slot] = tag | number
			_, err = in.Discard(int(o.stride))
		}
		if errors.Is(err, io.EOF) {
			return o, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

func (o *oldFile) hash(seed []byte) (slot uint64, tag uint32) {
	h := binary.LittleEndian.Uint64(seed) * 0x9e3779b97f4a7c15
	h = (bits.RotateLeft64(h, 29) ^ binary.LittleEndian.Uint64(seed[seedSize-8:])) * 0xc2b2ae3d27d4eb4f
	return h >> (64 - o.slotBits), uint32(h>>32) << o.slotBits
}

// find returns where the old file probably has the start of data.
func (o *oldFile) find(data []byte) (at int64, ok bool) {
	if len(data) < seedSize {
		return 0, false
	}
	slot, tag := o.hash(data)
	number := o.slots[slot] ^ tag
	return int64(number-1) * o.stride, number != 0 && number>>o.slotBits == 0
}

// from returns the bytes from at to the end of their page, and none outside the file.
func (o *oldFile) from(at int64) []byte {
	if at < 0 || at >= o.size {
		return nil
	}
	page := &o.pages[at/pageSize%pageCount]
	start := at &^ (pageSize - 1)
	if page.data == nil {
		page.start = -1
		page.data = make([]byte, pageSize)
	}
	if page.start != start {
		page.start = start
		page.data = page.data[:min(pageSize, o.size-start)]
		if n, err := o.file.ReadAt(page.data, start); n < len(page.data) && o.err == nil {
			o.err = err
		}
	}
	return page.data[at-start:]
}

// has reports whether the byte at at is b.
func (o *oldFile) has(at int64, b byte) bool {
	rest := o.from(at)
	return len(rest) > 0 && rest[0] == b
}

// common returns how many bytes at the start of data the old file has at at.
func (o *oldFile) common(at int64, data []byte) (n int) {
	for {
		page := o.from(at + int64(n))
		page = page[:min(len(page), len(data)-n)]
		for _, b := range page {
			if b != data[n] {
				return n
			}
			n++
		}
		if len(page) == 0 {
			return n
		}
	}
}
