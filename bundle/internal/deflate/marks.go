package deflate

// Token is a match, or [Literal].
type Token struct{ Length, Distance int32 }

// Literal is the token of a byte that stands for itself.
var Literal = Token{Length: 1}

// IsMatch reports whether the token repeats earlier text.
func (t Token) IsMatch() bool { return t.Distance != 0 }

// Marks say how each byte of a text was coded. As they are as long as the text, whatever is copied from the
// text can be copied from its marks too.
//
// A mark has its [Role] in bits 5 and 6. The first three of a match have its distance less one in their low
// five bits, lowest first. The highest bit is free.
type Marks []byte

// Role is what a byte is in its token.
type Role byte

// The roles.
const (
	Unknown Role = iota
	Alone
	First
	Later
)

const (
	roleShift = 5
	lowMask   = 1<<roleShift - 1
	markAlone = byte(Alone) << roleShift
	markFirst = byte(First) << roleShift
	markLater = byte(Later) << roleShift
)

// Role returns the role of a byte.
func (m Marks) Role(at int) Role { return Role(m[at] >> roleShift & 3) }

// Set marks the bytes of a token.
func (m Marks) Set(at int, t Token) {
	if !t.IsMatch() {
		m[at] = markAlone
		return
	}
	marks := m[at : at+int(t.Length)]
	distance := t.Distance - 1
	marks[2] = markLater | byte(distance>>(2*roleShift))
	marks[1] = markLater | byte(distance>>roleShift)&lowMask
	marks[0] = markFirst | byte(distance)&lowMask
	for i := MinMatch; i < len(marks); i++ {
		marks[i] = markLater
	}
}

// Token returns the token that starts at a byte. It is Literal unless a match does.
func (m Marks) Token(at int) Token {
	if m.Role(at) != First || at+MinMatch > len(m) {
		return Literal
	}
	marks := m[at:min(at+MaxMatch, len(m))]
	distance := int32(marks[0]&lowMask) | int32(marks[1]&lowMask)<<roleShift | int32(marks[2]&lowMask)<<(2*roleShift)
	length := MinMatch
	for length < len(marks) && marks[length]&markLater == markLater {
		length++
	}
	return Token{int32(length), distance + 1}
}
