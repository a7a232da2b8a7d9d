package bindiff

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"sync"
)

const (
	// seedSize bytes in a row must be equal for a stretch of the old file to be found.
	seedSize = 16
	// The index has at most 2^maxSlotBits slots. Past that, seeds lie further apart.
	maxSlotBits = 24
	minStride   = 8

	pageSize  = 4 << 10
	pageCount = 1 << 10
)

// Index finds seeds in the old file.
type Index struct {
	file io.ReaderAt
	size int64

	stride   int64
	slotBits int
	// A slot has a seed's number plus one in its low slotBits, and more of its hash above.
	slots []uint32

	mutex sync.Mutex
	idle  []*oldFile
}

// oldFile reads the old file through a small cache, for one goroutine. A mapped file would be
// simpler, and would count as the process's memory.
type oldFile struct {
	*Index
	// err is the first failure to read. Pages are then wrong, and the patch is dropped.
	err   error
	pages [pageCount]struct {
		start int64
		data  []byte
	}
	// These buffers are kept from one block to the next.
	draft, near []byte
}

func (x *Index) open() *oldFile {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	if len(x.idle) == 0 {
		return &oldFile{Index: x}
	}
	o := x.idle[len(x.idle)-1]
	x.idle = x.idle[:len(x.idle)-1]
	return o
}

func (x *Index) release(o *oldFile) {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	x.idle = append(x.idle, o)
}

// NewIndex reads the old file, of size bytes.
func NewIndex(file io.ReaderAt, size int64) (*Index, error) {
	x := &Index{file: file, size: size, stride: max(minStride, size>>maxSlotBits+1)}
	x.slotBits = bits.Len64(uint64(size / x.stride))
	x.slots = make([]uint32, 1<<x.slotBits)
	in := bufio.NewReaderSize(io.NewSectionReader(file, 0, size), 256<<10)
	for number := uint32(1); ; number++ {
		seed, err := in.Peek(seedSize)
		if err == nil {
			slot, tag := x.hash(seed)
			x.slots[slot] = tag | number
			_, err = in.Discard(int(x.stride))
		}
		if errors.Is(err, io.EOF) {
			return x, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

func (x *Index) hash(seed []byte) (slot uint64, tag uint32) {
	h := binary.LittleEndian.Uint64(seed) * 0x9e3779b97f4a7c15
	h = (bits.RotateLeft64(h, 29) ^ binary.LittleEndian.Uint64(seed[seedSize-8:])) * 0xc2b2ae3d27d4eb4f
	return h >> (64 - x.slotBits), uint32(h>>32) << x.slotBits
}

// find returns where the old file probably has the start of data.
func (x *Index) find(data []byte) (at int64, ok bool) {
	if len(data) < seedSize {
		return 0, false
	}
	slot, tag := x.hash(data)
	number := x.slots[slot] ^ tag
	return int64(number-1) * x.stride, number != 0 && number>>x.slotBits == 0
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

// appendTo appends size bytes from at on, which must lie in the file.
func (o *oldFile) appendTo(out []byte, at int64, size int) []byte {
	for size > 0 {
		page := o.from(at)
		page = page[:min(len(page), size)]
		out = append(out, page...)
		at += int64(len(page))
		size -= len(page)
	}
	return out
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
		same := commonPrefix(page, data[n:])
		n += same
		if same == 0 || same < len(page) {
			return n
		}
	}
}

// commonPrefix returns how many bytes at the start of a are as in b, which is no shorter.
func commonPrefix(a, b []byte) (n int) {
	for ; n+8 <= len(a); n += 8 {
		if differs := binary.LittleEndian.Uint64(a[n:]) ^ binary.LittleEndian.Uint64(b[n:]); differs != 0 {
			return n + bits.TrailingZeros64(differs)/8
		}
	}
	for n < len(a) && a[n] == b[n] {
		n++
	}
	return n
}
