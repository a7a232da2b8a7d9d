package recipe

import (
	"cmp"
	"slices"

	"github.com/spraycan/spraycan/bundle/internal/deflate"
)

const (
	sampleSize = 64 << 10
	// tooFar is how far zlib and Go let their shortest matches reach.
	tooFar = 4096
	// zlibReach leaves room for zlib's lookahead.
	zlibReach = deflate.Window - 262
	always    = deflate.MaxMatch
)

// zlib and golang return the search that all of a compressor's levels share.
func zlib(good, enough, tries int32) Profile {
	p := golang(enough, tries)
	p.Shortest = 3
	p.Reach = zlibReach
	p.Good = good
	return p
}

func golang(enough, tries int32) Profile {
	p := Profile{
		Shortest: 4, Reach: deflate.Window, ShortReach: tooFar,
		Tries: tries, Good: always, Enough: enough, Inserted: always, Trust: 16,
	}
	if tries >= 1024 { // These searches are so slow that a few more bytes are the better price.
		p.Trust = 4
	}
	return p
}

// table stands for a compressor with hash tables in place of chains, which no profile describes exactly.
func table(shortest, tries int32) Profile {
	p := golang(always, tries).anyReach()
	p.Shortest = shortest
	return p
}

func (p Profile) anyReach() Profile {
	p.ShortReach = p.Reach
	return p
}

func (p Profile) lazy(below int32) Profile {
	p.Lazy = below
	return p
}

func (p Profile) sparse(inserted, tail int32) Profile {
	p.Inserted = inserted
	p.Tail = tail
	return p
}

// profiles has the quicker ones first, as those win a tie.
func profiles() []Profile {
	return []Profile{
		// Only literals, as Go's HuffmanOnly writes.
		table(4, 0),
		// Go's level 1, and klauspost/compress, which pgzip and Go 1.27 use.
		table(4, 1).sparse(1, 1), table(5, 1).sparse(1, 2), table(5, 1), table(5, 2), table(4, 4),
		table(4, 16), table(4, 16).lazy(8), table(4, 32).lazy(32),
		// Levels 1 to 9 of zlib, GNU gzip and pigz, beside 2 to 9 of Go up to 1.26.
		zlib(always, 8, 4).anyReach().sparse(4, 0),
		zlib(always, 16, 8).anyReach().sparse(5, 0), golang(16, 8).sparse(5, 0),
		zlib(always, 32, 32).anyReach().sparse(6, 0), golang(32, 32).sparse(6, 0),
		zlib(4, 16, 16).lazy(4), golang(16, 16).lazy(4),
		zlib(8, 32, 32).lazy(16), golang(32, 32).lazy(16),
		zlib(8, 128, 128).lazy(16), golang(128, 128).lazy(16),
		zlib(8, 128, 256).lazy(32), golang(128, 256).lazy(32),
		zlib(32, 258, 1024).lazy(128), golang(258, 1024).lazy(128),
		zlib(32, 258, 4096).lazy(258), golang(258, 4096).lazy(258),
	}
}

// Tuner finds the profile that suits a file, by trying all on samples of it.
type Tuner struct {
	scores []score
	// seen counts the segments with tokens. The next sample is from the one with the number due.
	seen, due int
}

type score struct {
	profile Profile
	size    int
}

// Choose returns the profile for the next segment of the file.
func (t *Tuner) Choose(s *deflate.Segment, coded []deflate.Span) Profile {
	if t.scores == nil {
		for _, p := range profiles() {
			t.scores = append(t.scores, score{profile: p})
		}
	}
	if t.seen == t.due {
		t.try(s, sampleOf(s, coded))
		t.due = 3*t.due + 1
	}
	t.seen++
	return t.best().profile
}

func (t *Tuner) best() score {
	return slices.MinFunc(t.scores, func(a, b score) int { return cmp.Compare(a.size, b.size) })
}

// try adds each profile's cost for a sample, and drops those that are far behind.
func (t *Tuner) try(s *deflate.Segment, sample []deflate.Span) {
	noHints := make(deflate.Marks, len(s.Text))
	for i := range t.scores {
		t.scores[i].size += len(Encode(s, sample, noHints, t.scores[i].profile))
	}
	limit := 2*t.best().size + 500
	t.scores = slices.DeleteFunc(t.scores, func(s score) bool { return s.size > limit })
}

// sampleOf returns whole tokens from the middle span on.
func sampleOf(s *deflate.Segment, coded []deflate.Span) (sample []deflate.Span) {
	left := int32(sampleSize)
	for _, span := range coded[len(coded)/2:] {
		end := min(span.End, span.Start+left)
		for end < span.End && s.Marks.Role(s.Start+int(end)) == deflate.Later {
			end++
		}
		sample = append(sample, deflate.Span{Start: span.Start, End: end})
		left -= end - span.Start
		if left <= 0 {
			break
		}
	}
	return sample
}
