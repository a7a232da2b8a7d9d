// Package recipe says in few bytes which tokens a compressor chose for a text.
//
// It has two guesses for each token: what a search like the compressor's finds, and the hint, which is how the
// old file coded the same text. A wrong guess costs bytes, never correctness.
//
// Every guess and every context here is part of bundle format 2, and none may change. Only [Tuner] is free.
package recipe

import (
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/spraycan/spraycan/bundle/internal/deflate"
)

// Changed is set in a hint whose byte is not what it was in the old file.
const Changed = 0x80

// ErrMalformed marks a recipe that [Encode] did not make, or not for this text.
var ErrMalformed = errors.New("the recipe is malformed")

// Encode returns the recipe for the marks of a segment's coded spans. There is a hint for each byte of its Text.
func Encode(s *deflate.Segment, coded []deflate.Span, hints deflate.Marks, profile Profile) []byte {
	m := newModel(s, hints, profile, newEncoder())
	m.run(s.Start, coded)
	return append(profile.appendTo(nil), m.finish()...)
}

// Decode gives a segment the marks of a recipe.
func Decode(s *deflate.Segment, coded []deflate.Span, hints deflate.Marks, recipe []byte) error {
	profile, data, err := readProfile(recipe)
	if err != nil {
		return err
	}
	s.Marks = make(deflate.Marks, len(s.Text))
	m := newModel(s, hints, profile, newDecoder(data))
	if !m.run(s.Start, coded) || len(m.data) > 0 {
		return ErrMalformed
	}
	return nil
}

// fit says what a hint is worth.
type fit int

const (
	noHint fit = iota
	// The old file had a literal here, or a match that is as long in the new text.
	sameLiteral
	sameMatch
	// Its match is longer or shorter now, or gone.
	otherLength
	goneMatch
	// This byte was inside a match, of which enough is left for one, or not.
	restOfMatch
	goneRest
	fitCount
)

const (
	lengthClasses = 7
	// maxCandidates is how many positions of a chain are offered, before a distance is spelled out.
	maxCandidates = 256
)

type model struct {
	coder
	matcher
	marks, hints deflate.Marks
	// all has every position, for the matches that the matcher does not foresee.
	all *chains

	// streak counts the tokens in a row that were as hinted.
	streak int32
	// guessMisses has a bit for each of the last tokens, the latest lowest.
	guessMisses uint
	wasLiteral  bool
	// hintDistance is that of the last match that starts in the hints before hintsSeen.
	hintDistance int32
	hintsSeen    int

	isTrusted [2][10]odds
	isGuess   [fitCount][3][2][lengthClasses][4][2][2]odds
	isHint    [fitCount][2][lengthClasses][lengthClasses][2]odds
	isMatch   [fitCount][lengthClasses][2]odds
	isNext    [6][4][placeCount][3]odds
	isLongest [2]odds
	distances numberOdds
	shortfall numberOdds
}

func newModel(s *deflate.Segment, hints deflate.Marks, profile Profile, c coder) *model {
	m := &model{coder: c, marks: s.Marks, hints: hints, hintsSeen: s.Start}
	m.Profile = profile
	m.chains = &chains{text: s.Text, width: profile.Shortest}
	m.all = m.chains
	if profile.Shortest > 4 || profile.Inserted < deflate.MaxMatch {
		m.all = &chains{text: s.Text, width: min(profile.Shortest, 4)}
	}
	return m
}

// run codes the tokens of the spans, which count from start. It reports whether they were all possible.
func (m *model) run(start int, coded []deflate.Span) bool {
	for _, span := range coded {
		end := start + int(span.End)
		m.waiting = deflate.Literal
		for at := start + int(span.Start); at < end; {
			var t deflate.Token
			if !m.isDecoder {
				t = m.marks.Token(at)
			}
			t = m.token(at, end, t)
			if t.Length == 0 || m.isShort {
				return false
			}
			if m.isDecoder {
				m.marks.Set(at, t)
			}
			m.pass(at, t)
			m.wasLiteral = !t.IsMatch()
			at += int(t.Length)
		}
	}
	return true
}

// token codes the token at at, and returns it. It returns the zero Token if a recipe gives an impossible one.
func (m *model) token(at, end int, t deflate.Token) deflate.Token {
	hint, fit := m.hint(at, end)
	isChanged := m.isChanged(at, hint)
	// Where the hints have long been right, the search is left out, as it takes most of the time.
	isTried := m.streak >= m.Trust && !isChanged && (fit == sameLiteral || fit == sameMatch)
	if isTried && m.ask(&m.isTrusted[fit-sameLiteral][min(bits.Len32(uint32(m.streak)), 9)], t == hint) {
		m.streak++
		return hint
	}
	guess := m.guess(at, end)
	agreement := flag(guess == hint)
	if isTried {
		agreement = 2
	}
	changed := flag(isChanged)
	inStep := flag(m.streak > 0)
	guessOdds := &m.isGuess[fit][agreement][changed][lengthClass(guess)][m.guessMisses&3][inStep][flag(m.wasLiteral)]
	hintOdds := &m.isHint[fit][changed][lengthClass(guess)][lengthClass(hint)][inStep]
	switch {
	case (!isTried || guess != hint) && m.ask(guessOdds, t == guess):
		t = guess
	case !isTried && hint.Length > 0 && hint != guess && m.ask(hintOdds, t == hint):
		t = hint
	case guess.IsMatch() && hint != deflate.Literal &&
		!m.ask(&m.isMatch[fit][lengthClass(guess)][flag(m.wasLiteral)], t.IsMatch()):
		t = deflate.Literal
	default:
		t = m.otherMatch(at, end, t, guess, hint)
	}
	m.guessMisses = m.guessMisses<<1 | uint(flag(t != guess))
	m.streak++
	if t != hint {
		m.streak = 0
	}
	return t
}

// hint returns the token that the old file suggests, or the zero Token.
func (m *model) hint(at, end int) (deflate.Token, fit) {
	role := m.hints.Role(at)
	switch role {
	case deflate.Unknown:
		return deflate.Token{}, noHint
	case deflate.Alone:
		return deflate.Literal, sameLiteral
	}
	start := at
	for start > m.hintsSeen && m.hints.Role(start) == deflate.Later {
		start--
	}
	old := m.hints.Token(start)
	if m.hints.Role(start) != deflate.Later {
		m.hintDistance = old.Distance
	}
	m.hintsSeen = at
	now := deflate.Token{Distance: m.hintDistance}
	if now.IsMatch() {
		now.Length = m.common(at, end, now.Distance)
	}
	switch isGone := now.Length < deflate.MinMatch; {
	case role == deflate.Later && isGone:
		return deflate.Token{}, goneRest
	case role == deflate.Later:
		return now, restOfMatch
	case isGone:
		return deflate.Token{}, goneMatch
	case now == old:
		return now, sameMatch
	}
	return now, otherLength
}

// isChanged reports whether a byte has changed among the first that decide on a token: five for a literal,
// and up to eight for a match.
func (m *model) isChanged(at int, hint deflate.Token) bool {
	if at+8 > len(m.hints) {
		return false
	}
	changed := binary.LittleEndian.Uint64(m.hints[at:]) & (Changed * 0x0101010101010101)
	return int32(bits.TrailingZeros64(changed)/8) < min(max(hint.Length+2, 5), 8)
}

// lengthClass is 0 for a literal and for no token.
func lengthClass(t deflate.Token) int {
	return int(lengthClassOf[min(t.Length, int32(len(lengthClassOf)-1))])
}

var lengthClassOf = [...]uint8{0, 0, 0, 1, 2, 3, 4, 4, 5, 5, 5, 5, 5, 5, 5, 5, 6}

// otherMatch codes a match that is neither the guess nor the hint.
func (m *model) otherMatch(at, end int, t, guess, hint deflate.Token) deflate.Token {
	distance := m.candidate(at, end, t, guess, hint)
	isSpelled := distance == 0
	if isSpelled {
		distance = m.number(&m.distances, t.Distance)
	}
	length := m.common(at, end, distance)
	if !m.ask(&m.isLongest[flag(isSpelled)], t.Length == length) {
		length -= m.number(&m.shortfall, length-t.Length)
	}
	if length < deflate.MinMatch || distance > deflate.Window {
		return deflate.Token{}
	}
	return deflate.Token{Length: length, Distance: distance}
}

// candidate offers the positions of the chain one by one. It returns the distance of the one that is taken, or 0.
func (m *model) candidate(at, end int, t, guess, hint deflate.Token) int32 {
	var longest int32
	offered := 0
	from := m.all.first(at)
	for tries := maxCandidates; tries > 0 && from >= max(at-deflate.Window, 0); tries-- {
		distance := int32(at - from)
		length := m.common(at, end, distance)
		if length >= deflate.MinMatch && distance != guess.Distance && distance != hint.Distance {
			// A compressor that extends its matches backwards would have taken the literal too.
			extends := m.wasLiteral && from > 0 && m.text[from-1] == m.text[at-1]
			rank := min(bits.Len(uint(offered)), 5)
			merit := 2*flag(length > longest) + flag(length >= guess.Length)
			context := &m.isNext[rank][merit][m.place(from, at)][flag(m.wasLiteral)+flag(extends)]
			if m.ask(context, t.Distance == distance) {
				return distance
			}
			offered++
		}
		longest = max(longest, length)
		from = m.all.before(from)
	}
	return 0
}

const placeCount = 7

// place says where an earlier byte lies in its token, as quick compressors know only some positions of a match.
// Inside one, it tells the last three bytes from the others.
func (m *model) place(from, at int) int {
	place := int(m.marks.Role(from))
	for next := from; place < placeCount-1 && m.marks.Role(next) == deflate.Later; place++ {
		next++
		if next == at || m.marks.Role(next) != deflate.Later {
			break
		}
	}
	return place
}
