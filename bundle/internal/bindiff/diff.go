package bindiff

const (
	// A match is worth a step if the present alignment gets this many of its bytes wrong.
	minGain = 8
	// lookahead is how far a match is compared before that is decided.
	lookahead = 256
)

// Diff returns the block that gives data, which lies at offset in the new file. Several may run at once.
func (x *Index) Diff(data []byte, offset int64) (*Block, error) {
	old := x.open()
	defer x.release(old)
	d := &differ{old: old, block: data, shift: offset}
	d.findCopies()
	block := &Block{size: len(data), copies: d.copies}
	draft := old.draft[:0]
	for _, c := range append(d.copies, stretch{at: int32(len(data))}) {
		fresh := data[len(draft):c.at]
		block.literals = append(block.literals, fresh...)
		draft = old.appendTo(append(draft, fresh...), c.from, int(c.size))
	}
	block.corrections = appendCorrections(nil, draft, data)
	old.draft = draft
	return block, old.err
}

type differ struct {
	old *oldFile
	// block is the part of the new file at hand.
	block  []byte
	copies []stretch
	// shift is the present alignment: block[i] goes with the old file's byte i+shift.
	shift int64
}

func (d *differ) findCopies() {
	start := 0 // of the present alignment
	for at := 0; at < len(d.block); at++ {
		at += d.old.common(int64(at)+d.shift, d.block[at:])
		if at == len(d.block) {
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
	d.step(start, start+d.reach(start, len(d.block), 1, d.shift))
	d.copyTables(len(d.block))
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

// step copies from start to end with the present alignment.
func (d *differ) step(start, end int) {
	if start < end {
		d.copyTables(start)
		d.addCopy(start, end, d.shift)
	}
}

func (d *differ) addCopy(start, end int, shift int64) {
	if covered, last := d.lastCopy(); len(d.copies) > 0 && covered == start && last == shift {
		d.copies[len(d.copies)-1].size += int32(end - start)
		return
	}
	d.copies = append(d.copies, stretch{at: int32(start), size: int32(end - start), from: int64(start) + shift})
}

// lastCopy returns where the copies so far end, and the alignment there.
func (d *differ) lastCopy() (end int, shift int64) {
	if len(d.copies) == 0 {
		return 0, d.shift
	}
	last := d.copies[len(d.copies)-1]
	return last.end(), last.from - int64(last.at)
}
