package jinja

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind int

const (
	tokenEOF tokenKind = iota
	tokenText
	tokenPrint // {{
	tokenTag   // {%
	tokenEnd   // }} or %}
	tokenName
	tokenOperator
	tokenString
	tokenNumber
)

type token struct {
	kind  tokenKind
	text  string
	value Value
	line  int
}

var (
	strippedBlock = regexp.MustCompile(`^\{[%#][^+]`)
	rawStart      = regexp.MustCompile(`^\{%[-+]?\s*raw\s*(?:-%\}\s*|%\})`)
	rawEnd        = regexp.MustCompile(`\{%([-+]?)\s*endraw\s*(?:\+%\}|-%\}\s*|%\})`)
	floatToken    = regexp.MustCompile(`^\d(?:_?\d)*(?:(?:\.\d(?:_?\d)*)?[eE][-+]?\d(?:_?\d)*|\.\d(?:_?\d)*)`)
	integerToken  = regexp.MustCompile(`^(?:0[bB](?:_?[01])+|0[oO](?:_?[0-7])+|0[xX](?:_?[\da-fA-F])+` +
		`|[1-9](?:_?\d)*|0(?:_?0)*)`)
)

// lexer splits a template into tokens, with Ansible's trim_blocks.
type lexer struct {
	rest   string
	line   int
	tokens []token
	// keepBackslashes makes them plain characters in strings inside {{ }}, as in variables.
	keepBackslashes bool
	// A header can switch trim_blocks off, and lstrip_blocks on.
	keepsNewlines, stripsBlocks bool
}

func newLexer(source string, keepBackslashes bool) *lexer {
	if len(source) > maxSource {
		panic(failf("the template is larger than %d MiB", maxSource>>20))
	}
	source = strings.ReplaceAll(strings.ReplaceAll(source, "\r\n", "\n"), "\r", "\n")
	return &lexer{rest: strings.TrimSuffix(source, "\n"), line: 1, keepBackslashes: keepBackslashes}
}

// header reads the settings that Ansible takes from a first line such as "#jinja2: lstrip_blocks: True".
func (l *lexer) header() {
	if !l.skip("#jinja2:") {
		return
	}
	line, _, ended := strings.Cut(l.rest, "\n")
	for setting := range strings.SplitSeq(line, ",") {
		name, value, _ := strings.Cut(strings.ReplaceAll(setting, " ", ""), ":")
		isKnown := name == "trim_blocks" || name == "lstrip_blocks"
		isBool := value == "True" || value == "False"
		switch {
		case !ended || !isKnown || !isBool:
			panic(unsupported("a #jinja2: header with more than trim_blocks and lstrip_blocks"))
		case name == "trim_blocks":
			l.keepsNewlines = value == "False"
		default:
			l.stripsBlocks = value == "True"
		}
	}
	l.take(len(line) + 1)
}

// trimBlock drops the line break after a statement or comment.
func (l *lexer) trimBlock() {
	if !l.keepsNewlines {
		l.skip("\n")
	}
}

// stripBlock drops the indentation that text has before the statement or comment that follows it.
func (l *lexer) stripBlock(text, following string, startsLine bool) string {
	if !l.stripsBlocks || !strippedBlock.MatchString(following) {
		return text
	}
	start := strings.LastIndex(text, "\n") + 1
	if (start > 0 || startsLine) && strings.TrimFunc(text[start:], isSpace) == "" {
		return text[:start]
	}
	return text
}

func (l *lexer) take(n int) string {
	text := l.rest[:n]
	l.rest = l.rest[n:]
	l.line += strings.Count(text, "\n")
	return text
}

func (l *lexer) skip(prefix string) bool {
	found := strings.HasPrefix(l.rest, prefix)
	if found {
		l.take(len(prefix))
	}
	return found
}

func (l *lexer) skipSpace() { l.take(len(l.rest) - len(strings.TrimLeftFunc(l.rest, isSpace))) }

func (l *lexer) emit(kind tokenKind, text string, value Value) {
	l.tokens = append(l.tokens, token{kind, text, value, l.line})
}

func (l *lexer) emitText(text string, trim bool) {
	if trim {
		text = strings.TrimRightFunc(text, isSpace)
	}
	if text != "" {
		l.emit(tokenText, text, nil)
	}
}

// nextMarkup returns where the first {{, {% or {# starts, or len(s).
func nextMarkup(s string) int {
	for i := 0; i+1 < len(s); i++ {
		if s[i] == '{' && (s[i+1] == '{' || s[i+1] == '%' || s[i+1] == '#') {
			return i
		}
	}
	return len(s)
}

func (l *lexer) template() []token {
	source := l.rest
	for {
		done := source[:len(source)-len(l.rest)]
		startsLine := done == "" || strings.HasSuffix(done, "\n")
		text := l.take(nextMarkup(l.rest))
		trims := len(l.rest) > 2 && l.rest[2] == '-'
		l.emitText(l.stripBlock(text, l.rest, startsLine), trims)
		if l.rest == "" {
			return l.tokens
		}
		l.markup()
	}
}

func (l *lexer) markup() {
	if start := rawStart.FindString(l.rest); start != "" {
		l.take(len(start))
		l.raw()
		return
	}
	opening := l.take(2)
	if !l.skip("-") {
		l.skip("+")
	}
	switch opening {
	case "{#":
		l.comment()
	case "{{":
		l.emit(tokenPrint, opening, nil)
		l.code("}}")
	default:
		l.emit(tokenTag, opening, nil)
		l.code("%}")
	}
}

func (l *lexer) raw() {
	m := rawEnd.FindStringSubmatchIndex(l.rest)
	if m == nil {
		panic(syntaxf(l.line, "raw has no endraw"))
	}
	l.emitText(l.stripBlock(l.rest[:m[0]], l.rest[m[0]:], false), l.rest[m[2]:m[3]] == "-")
	taken := l.take(m[1])
	if !strings.HasSuffix(taken, "+%}") {
		l.trimBlock()
	}
}

func (l *lexer) comment() {
	end := strings.Index(l.rest, "#}")
	if end < 0 {
		panic(syntaxf(l.line, "the comment has no closing #}"))
	}
	text := l.take(end + 2)
	switch {
	case strings.HasSuffix(text, "-#}"):
		l.skipSpace()
	case !strings.HasSuffix(text, "+#}"):
		l.trimBlock()
	}
}

// code reads tokens up to closing.
func (l *lexer) code(closing string) {
	braces := 0
	for {
		l.skipSpace()
		switch {
		case l.rest == "":
			panic(syntaxf(l.line, "the closing %s is missing", closing))
		case braces == 0 && l.closes(closing):
			l.emit(tokenEnd, closing, nil)
			return
		case l.rest[0] == '{':
			braces++
		case l.rest[0] == '}' && braces > 0:
			braces--
		}
		l.token(l.keepBackslashes && closing == "}}")
	}
}

func (l *lexer) closes(closing string) bool {
	switch {
	case l.skip("-" + closing):
		l.skipSpace()
	case closing == "}}":
		return l.skip(closing)
	case l.skip(closing):
		l.trimBlock()
	default:
		return l.skip("+" + closing)
	}
	return true
}

func (l *lexer) token(keepBackslashes bool) {
	switch c, _ := utf8.DecodeRuneInString(l.rest); {
	case c == '"' || c == '\'':
		l.quoted(keepBackslashes)
	case '0' <= c && c <= '9':
		l.number()
	case isWordRune(c):
		l.emit(tokenName, l.take(wordLength(l.rest)), nil)
	case strings.ContainsRune("+-*/%~[](){}<>=!.:|,", c):
		length := 1
		switch l.rest[:min(2, len(l.rest))] {
		case "**", "//", "==", "!=", "<=", ">=":
			length = 2
		}
		l.emit(tokenOperator, l.take(length), nil)
	default:
		panic(syntaxf(l.line, "unexpected character %q", c))
	}
}

func isWordRune(c rune) bool { return c == '_' || unicode.IsLetter(c) || unicode.IsDigit(c) }

func wordLength(s string) int { return len(s) - len(strings.TrimLeftFunc(s, isWordRune)) }

func (l *lexer) number() {
	// In a.0.1 the digits are two indexes.
	afterDot := len(l.tokens) > 0 && l.tokens[len(l.tokens)-1].text == "."
	if text := floatToken.FindString(l.rest); text != "" && !afterDot {
		f, _ := parseFloat(text)
		l.emit(tokenNumber, l.take(len(text)), f)
		return
	}
	text := l.take(len(integerToken.FindString(l.rest)))
	n, err := strconv.ParseInt(text, 0, 64)
	if err != nil {
		panic(tooLarge())
	}
	l.emit(tokenNumber, text, n)
}

func (l *lexer) quoted(keepBackslashes bool) {
	quote := l.rest[:1]
	length := quotedLength(l.rest[1:], quote)
	if length < 0 {
		panic(syntaxf(l.line, "a string has no closing quote"))
	}
	text := l.take(length + 2)[1 : length+1]
	ok := true
	if !keepBackslashes {
		text, ok = unescape(text)
	} else if strings.Contains(text, quote) {
		panic(syntaxf(l.line, "a backslash cannot escape a quote inside {{ }}; use the other kind of quotes"))
	}
	if !ok {
		panic(syntaxf(l.line, "a string has a malformed escape"))
	}
	l.emit(tokenString, quote, text)
}

// quotedLength returns where the first unescaped quote of s is, or -1.
func quotedLength(s, quote string) int {
	for i := 0; i < len(s); i++ {
		if s[i] == '\\' {
			i++
		} else if strings.HasPrefix(s[i:], quote) {
			return i
		}
	}
	return -1
}
