package bindiff

import "encoding/binary"

// A table of addresses, such as the one of a Go program's functions, changes in every entry when code moves.
// No seed finds it. But the distances between its entries stay, and it lies near the alignment around it.
const (
	entrySize = 8
	// A table is copied in pieces, each judged by as many distances as probeSize.
	tablePiece = 256
	probeSize  = 64
	probeBytes = probeSize + entrySize + 3
	// tableReach is how far from the last alignment a piece is looked for.
	tableReach = 4 << 10
	// minTable keeps the search from the many short runs of literals.
	minTable = 1 << 10
)

// copyTables copies the tables that it finds in what would be literals, up to end.
func (d *differ) copyTables(end int) {
	at, shift := d.lastCopy()
	if end-at < minTable {
		return
	}
	for skip := tablePiece; at+tablePiece <= end; at += skip {
		found, ok := d.findTable(at, shift)
		if !ok {
			skip *= 2
			continue
		}
		skip = tablePiece
		shift = found
		d.addCopy(at, at+tablePiece, shift)
	}
}

// findTable returns the alignment nearest to shift at which most distances between entries are the same.
func (d *differ) findTable(at int, shift int64) (int64, bool) {
	var want [probeSize]uint32
	for i := range want {
		want[i] = distance(d.block[at+i:])
	}
	for _, reach := range []int64{0, tableReach} {
		here := int64(at) + shift
		first := max(here-reach, 0)
		last := min(here+reach, d.old.size-tablePiece)
		if first > last {
			continue
		}
		d.old.near = d.old.appendTo(d.old.near[:0], first, int(last-first)+probeBytes)
		for away := range reach + 1 {
			for _, from := range [...]int64{here + away, here - away} {
				if from >= first && from <= last && hasDistances(d.old.near[from-first:], &want) {
					return from - int64(at), true
				}
			}
		}
	}
	return 0, false
}

// distance is how much the next entry's number exceeds the one at the start of table.
func distance(table []byte) uint32 {
	return binary.LittleEndian.Uint32(table[entrySize:]) - binary.LittleEndian.Uint32(table)
}

// hasDistances tries every byte offset, as it does not know where entries start. It gives up once misses lead.
func hasDistances(table []byte, want *[probeSize]uint32) bool {
	lead := entrySize
	for i := 0; i < probeSize && lead > 0; i++ {
		if distance(table[i:]) == want[i] {
			lead++
		} else {
			lead--
		}
	}
	return lead > entrySize
}
