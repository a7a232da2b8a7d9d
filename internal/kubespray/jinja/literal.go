package jinja

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// Literal is Python's ast.literal_eval; ok is false when s is not a literal.
// Sets, complex numbers and integers of more than 64 bits do not count as literals.
func Literal(s string) (v Value, ok bool) { return parseLiteral(strings.TrimLeft(s, " \t"), false) }

var (
	literalFloat = regexp.MustCompile(`^(?:(?:\d(?:_?\d)*\.(?:\d(?:_?\d)*)?|\.\d(?:_?\d)*)` +
		`(?:[eE][-+]?\d(?:_?\d)*)?|\d(?:_?\d)*[eE][-+]?\d(?:_?\d)*)`)
	literalString = regexp.MustCompile(`^(?i:(|u|b|r|rb|br))('''|"""|'|")`)
)

// literalParser reads Python's literals. Its failures only mean "not a literal".
type literalParser struct {
	rest  string
	depth int
	// jsonNames also allows true, false and null.
	jsonNames bool
}

func notLiteral() failure { return fail(strconv.ErrSyntax) }

func parseLiteral(s string, jsonNames bool) (v Value, ok bool) {
	var err error
	defer catch(&err)
	p := literalParser{rest: s, jsonNames: jsonNames}
	v = p.tuple("")
	p.depth++ // line breaks may follow
	p.skipSpace()
	if p.rest != "" {
		return nil, false
	}
	return v, true
}

func (p *literalParser) skipSpace() {
	space := " \t\f"
	if p.depth > 0 {
		space += "\r\n"
	}
	p.rest = strings.TrimLeft(p.rest, space)
	for strings.HasPrefix(p.rest, "#") {
		afterComment := strings.TrimLeftFunc(p.rest, func(c rune) bool { return c != '\n' })
		p.rest = strings.TrimLeft(afterComment, space)
	}
}

func (p *literalParser) accept(prefix string) (found bool) {
	p.skipSpace()
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *literalParser) expect(prefix string) {
	if !p.accept(prefix) {
		panic(notLiteral())
	}
}

// before reports whether closing comes next; "" is the end of the line.
func (p *literalParser) before(closing string) bool {
	p.skipSpace()
	if closing == "" {
		return p.rest == "" || p.rest[0] == '\n'
	}
	return strings.HasPrefix(p.rest, closing)
}

func (p *literalParser) tuple(closing string) Value {
	if closing != "" && p.before(closing) {
		return Tuple{}
	}
	first := p.value()
	if !p.accept(",") {
		return first
	}
	items := Tuple{first}
	p.commaList(closing, func() { items = append(items, p.value()) })
	return items
}

func (p *literalParser) commaList(closing string, item func()) {
	for !p.before(closing) {
		item()
		if !p.accept(",") {
			return
		}
	}
}

func (p *literalParser) bracketed(closing string) Value {
	p.depth++
	if p.depth > maxDepth {
		panic(notLiteral())
	}
	var v Value
	switch closing {
	case ")":
		v = p.tuple(closing)
	case "]":
		items := []Value{}
		p.commaList(closing, func() { items = append(items, p.value()) })
		v = items
	default:
		d := &Dict{}
		p.commaList(closing, func() {
			key := hashable(p.value())
			p.expect(":")
			d.Set(key, p.value())
		})
		v = d
	}
	p.expect(closing)
	p.depth--
	return v
}

func (p *literalParser) value() Value {
	switch {
	case p.accept("("):
		return p.bracketed(")")
	case p.accept("["):
		return p.bracketed("]")
	case p.accept("{"):
		return p.bracketed("}")
	case p.accept("-"):
		return p.number("-")
	case p.accept("+"):
		return p.number("")
	case literalString.MatchString(p.rest):
		return p.strings()
	case p.accept("True"), p.jsonNames && p.accept("true"):
		return true
	case p.accept("False"), p.jsonNames && p.accept("false"):
		return false
	case p.accept("None"), p.jsonNames && p.accept("null"):
		return nil
	}
	return p.number("")
}

func (p *literalParser) number(sign string) Value {
	p.skipSpace()
	if digits := literalFloat.FindString(p.rest); digits != "" {
		p.rest = p.rest[len(digits):]
		f, _ := parseFloat(sign + digits)
		return f
	}
	digits := integerToken.FindString(p.rest)
	p.rest = p.rest[len(digits):]
	return must(strconv.ParseInt(sign+digits, 0, 64))
}

// strings reads adjacent string literals as one.
func (p *literalParser) strings() string {
	var joined strings.Builder
	for m := literalString.FindStringSubmatch(p.rest); m != nil; m = literalString.FindStringSubmatch(p.rest) {
		rest := p.rest[len(m[0]):]
		quote := m[2]
		end := quotedLength(rest, quote)
		if end < 0 || len(quote) == 1 && strings.Contains(strings.ReplaceAll(rest[:end], "\\\n", ""), "\n") {
			panic(notLiteral())
		}
		s := rest[:end]
		ok := true
		if !strings.ContainsAny(m[1], "rR") {
			s, ok = unescape(s)
		}
		if !ok {
			panic(notLiteral())
		}
		joined.WriteString(s)
		p.rest = rest[end+len(quote):]
		p.skipSpace()
	}
	return joined.String()
}

// unescape decodes the escapes of a Python string. An unknown escape keeps its backslash.
func unescape(s string) (string, bool) {
	var b strings.Builder
	for {
		before, after, found := strings.Cut(s, `\`)
		b.WriteString(before)
		if !found {
			return b.String(), true
		}
		decoded, length := decodeEscape(after)
		if length < 0 {
			return "", false
		}
		b.WriteString(decoded)
		s = after[length:]
	}
}

// hexEscapeDigits has the number of digits after \x, \u and \U.
var hexEscapeDigits = map[byte]int{'x': 2, 'u': 4, 'U': 8}

// decodeEscape decodes what follows a backslash and returns its length, or -1.
func decodeEscape(s string) (string, int) {
	if s == "" || s[0] == 'N' {
		return "", -1
	}
	if i := strings.IndexByte(`\'"abfnrtv`, s[0]); i >= 0 {
		return "\\'\"\a\b\f\n\r\t\v"[i : i+1], 1
	}
	if digits := min(3, len(s)-len(strings.TrimLeft(s, "01234567"))); digits > 0 {
		code, _ := strconv.ParseInt(s[:digits], 8, 32)
		return string(rune(code)), digits
	}
	if digits, ok := hexEscapeDigits[s[0]]; ok {
		length := 1 + digits
		code, err := strconv.ParseUint(s[1:min(length, len(s))], 16, 31)
		if err != nil || length > len(s) || code > unicode.MaxRune {
			return "", -1
		}
		return string(rune(code)), length
	}
	if s[0] == '\n' {
		return "", 1
	}
	return `\`, 0
}

// withoutUnderscores drops the underscores that Python allows between digits.
func withoutUnderscores(s string) (string, bool) {
	parts := strings.Split(s, "_")
	for _, part := range parts {
		if part == "" {
			return "", false
		}
	}
	return strings.Join(parts, ""), true
}

// parseFloat is Python's float(s).
func parseFloat(s string) (float64, bool) {
	s, ok := withoutUnderscores(strings.TrimFunc(s, isSpace))
	f, err := strconv.ParseFloat(s, 64)
	return f, ok && !strings.ContainsAny(s, "xX") && !errors.Is(err, strconv.ErrSyntax)
}

// parseInt is Python's int(s, base).
func parseInt(s string, base int) (int64, bool) {
	s, ok := withoutUnderscores(strings.ToLower(strings.TrimFunc(s, isSpace)))
	digits := strings.TrimLeft(s, "+-")
	sign := s[:len(s)-len(digits)]
	switch base {
	case 2:
		digits = strings.TrimPrefix(digits, "0b")
	case 8:
		digits = strings.TrimPrefix(digits, "0o")
	case 16:
		digits = strings.TrimPrefix(digits, "0x")
	}
	n, err := strconv.ParseInt(sign+digits, base, 64)
	if errors.Is(err, strconv.ErrRange) {
		panic(tooLarge())
	}
	return n, ok && err == nil
}
