package recipe

import (
	"encoding/binary"
	"math/bits"

	"github.com/spraycan/spraycan/bundle/internal/deflate"
)

// matcher looks for matches along hash chains, as zlib does.
type matcher struct {
	Profile
	// These chains have only the positions that the compressor knows.
	*chains
	// waiting is a match at waitingAt, for which the byte before was left a literal.
	waiting   deflate.Token
	waitingAt int
}

// common returns how long a match at at can be, up to end.
func (m *matcher) common(at, end int, distance int32) int32 {
	if int(distance) > at {
		return 0
	}
	here := m.text[at:min(at+deflate.MaxMatch, end)]
	there := m.text[at-int(distance):]
	n := 0
	for ; n+8 <= len(here); n += 8 {
		if differs := binary.LittleEndian.Uint64(here[n:]) ^ binary.LittleEndian.Uint64(there[n:]); differs != 0 {
			return int32(n + bits.TrailingZeros64(differs)/8)
		}
	}
	for n < len(here) && here[n] == there[n] {
		n++
	}
	return int32(n)
}

// search returns the longest match at at that is longer than toBeat, or a literal.
func (m *matcher) search(at, end int, toBeat int32) deflate.Token {
	best := deflate.Literal
	tries := m.Tries
	if toBeat >= m.Good {
		tries /= 4
	}
	toBeat = max(toBeat, m.Shortest-1)
	enough := min(m.Enough, int32(end-at))
	if toBeat >= enough {
		return best
	}
	farthest := max(at-int(m.Reach), 0)
	text := m.text
	// A longer match has these two bytes too.
	tail := binary.LittleEndian.Uint16(text[at+int(toBeat)-1:])
	for from := m.first(at); from >= farthest && tries > 0; from = m.before(from) {
		tries--
		if binary.LittleEndian.Uint16(text[from+int(toBeat)-1:]) != tail {
			continue
		}
		distance := int32(at - from)
		length := m.common(at, end, distance)
		if length <= toBeat || length == m.Shortest && distance > m.ShortReach {
			continue
		}
		best = deflate.Token{Length: length, Distance: distance}
		if length >= enough {
			break
		}
		toBeat = length
		tail = binary.LittleEndian.Uint16(text[at+int(toBeat)-1:])
	}
	return best
}

// guess returns the token that the profile's compressor would write at at.
func (m *matcher) guess(at, end int) deflate.Token {
	found := m.waiting
	if m.waitingAt != at || !found.IsMatch() {
		found = m.search(at, end, 0)
	}
	if !found.IsMatch() || found.Length >= m.Lazy {
		return found
	}
	m.waiting = m.search(at+1, end, found.Length)
	m.waitingAt = at + 1
	if m.waiting.IsMatch() {
		return deflate.Literal
	}
	return found
}

// pass notes the token that was written at at. Quick compressors leave most of a long match out of the chains.
func (m *matcher) pass(at int, t deflate.Token) {
	if t.Length > m.Inserted {
		m.insert(at)
		m.next = max(m.next, at+int(t.Length-m.Tail))
	}
}
