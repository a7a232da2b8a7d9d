package bindiff

import (
	"encoding/binary"
	"errors"
	"io"
)

const (
	// A match is worth a step if the present alignment gets this many of its bytes wrong.
	minGain = 8
	// lookahead is how far a match is compared before that is decided.
	lookahead = 256
)

// Diff writes the patch that turns old, of size bytes, into what r holds. The same files give the same patch.
func Diff(patch io.Writer, old io.ReaderAt, size int64, r io.Reader) error {
	indexed, err := indexOld(old, size)
	if err != nil {
		return err
	}
	d := &differ{old: indexed}
	for buffer := make([]byte, blockSize); ; {
		n, err := io.ReadFull(r, buffer)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		d.diffBlock(buffer[:n])
		if err := errors.Join(indexed.err, d.write(patch)); err != nil {
			return err
		}
	}
}

type differ struct {
	old *oldFile
	// block is the part of the new file at hand, and draft what the steps so far make of it.
	block, draft []byte
	sections     [sectionCount][]byte
	// shift is the present alignment: block[i] goes with the old file's byte i+shift. The last
	// step that was written had the alignment written.
	shift, written int64
}

func (d *differ) diffBlock(block []byte) {
	d.block = block
	d.draft = d.draft[:0]
	for i := range d.sections {
		d.sections[i] = d.sections[i][:0]
	}
	start := 0 // of the present alignment
	for at := 0; at < len(block); at++ {
		at += d.old.common(int64(at)+d.shift, block[at:])
		if at == len(block) {
			break
		}
		shift, ok := d.better(at)
		if !ok {
			continue
		}
		end, next := d.part(start, at, shift)
		d.step(start, end)
		start = next
		d.shift = shift
	}
	d.step(start, start+d.reach(start, len(block), 1, d.shift))
	if len(d.draft) < len(block) {
		d.addStep(len(block), len(block))
	}
	d.sections[corrections] = appendCorrections(d.sections[corrections], d.draft, block)
	d.shift += int64(len(block))
	d.written += int64(len(block))
}

// better returns an alignment that suits the bytes from at on clearly more than the present one.
func (d *differ) better(at int) (shift int64, ok bool) {
	ahead := d.block[at:min(at+lookahead, len(d.block))]
	found, ok := d.old.find(ahead)
	if !ok {
		return 0, false
	}
	gain := 0
	for i, b := range ahead[:d.old.common(found, ahead)] {
		if !d.old.has(int64(at+i)+d.shift, b) {
			gain++
		}
	}
	return found - int64(at), gain >= minGain
}

// reach returns the number of bytes, going from from towards limit, at which an alignment has its
// greatest lead of right bytes over wrong ones.
func (d *differ) reach(from, limit, direction int, shift int64) (best int) {
	var length, score, bestScore int
	for at := from; at != limit; at += direction {
		length++
		if !d.old.has(int64(at)+shift, d.block[at]) {
			score--
			continue
		}
		score++
		if score > bestScore {
			best = length
			bestScore = score
		}
	}
	return best
}

// part shares the bytes from start to at between the present alignment, which gets those before
// end, and the one that follows, which gets those from next on. Any between are literals.
func (d *differ) part(start, at int, shift int64) (end, next int) {
	end = start + d.reach(start, at, 1, d.shift)
	next = at - d.reach(at-1, start-1, -1, shift)
	if end <= next {
		return end, next
	}
	border := next
	var score, bestScore int
	for i := next; i < end; i++ {
		if d.old.has(int64(i)+d.shift, d.block[i]) {
			score++
		}
		if d.old.has(int64(i)+shift, d.block[i]) {
			score--
		}
		if score > bestScore {
			border = i + 1
			bestScore = score
		}
	}
	return border, border
}

func (d *differ) step(start, end int) {
	if start < end {
		d.addStep(start, end)
	}
}

// addStep takes literals up to start, and copies from there to end.
func (d *differ) addStep(start, end int) {
	fresh := d.block[len(d.draft):start]
	list := binary.AppendUvarint(d.sections[steps], uint64(len(fresh)))
	list = binary.AppendUvarint(list, uint64(end-start))
	d.sections[steps] = binary.AppendVarint(list, d.shift-d.written)
	d.sections[literals] = append(d.sections[literals], fresh...)
	d.draft = append(d.draft, fresh...)
	d.written = d.shift
	for len(d.draft) < end {
		page := d.old.from(int64(len(d.draft)) + d.shift)
		d.draft = append(d.draft, page[:min(len(page), end-len(d.draft))]...)
	}
}

func (d *differ) write(patch io.Writer) error {
	for _, section := range d.sections {
		if _, err := patch.Write(binary.AppendUvarint(nil, uint64(len(section)))); err != nil {
			return err
		}
		if _, err := patch.Write(section); err != nil {
			return err
		}
	}
	return nil
}
