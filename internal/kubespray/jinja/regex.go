package jinja

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dlclark/regexp2"
)

const (
	matchTimeout = 5 * time.Second
	// maxCachedPatterns bounds the cache of a template whose patterns are computed.
	maxCachedPatterns = 64
)

// pattern is a compiled Python regular expression.
type pattern struct {
	*regexp2.Regexp
	// groups holds the name of each group, or "". The engine would number named
	// groups last, unlike Python, so it never sees the names.
	groups []string
}

type patternKey struct {
	source  string
	options regexp2.RegexOptions
}

type patternCache struct {
	sync.Mutex
	compiled map[patternKey]*pattern
}

func (cache *patternCache) compile(source string, ignoreCase, multiline bool) *pattern {
	key := patternKey{source: source}
	if ignoreCase {
		key.options |= regexp2.IgnoreCase
	}
	if multiline {
		key.options |= regexp2.Multiline
	}
	cache.Lock()
	defer cache.Unlock()
	if p, ok := cache.compiled[key]; ok {
		return p
	}
	p := &pattern{groups: []string{""}}
	compiled, err := regexp2.Compile(p.translate(source), key.options)
	if err != nil {
		panic(failf("invalid regular expression: %w", err))
	}
	compiled.MatchTimeout = matchTimeout
	p.Regexp = compiled
	if len(cache.compiled)%maxCachedPatterns == 0 {
		cache.compiled = map[patternKey]*pattern{}
	}
	cache.compiled[key] = p
	return p
}

// patternSyntax matches the parts of a pattern that Python and the engine read differently.
var patternSyntax = regexp.MustCompile(`(?s)\\.|\[\^?\]?(?:\\.|[^\]\\])*\]` +
	`|\(\?P<(\w+)>|\(\?P=(\w+)\)|\(\?\(?|\(|\{,\d+\}`)

var classSyntax = regexp.MustCompile(`(?s)\\.|\[`)

func (p *pattern) translate(source string) string {
	return replaceMatches(patternSyntax, source, func(m []string) string {
		switch part := m[0]; {
		case part == "(" || m[1] != "":
			p.groups = append(p.groups, m[1])
			return "("
		case m[2] != "":
			return `(?:\` + strconv.Itoa(p.groupNumber(m[2])) + ")"
		case part == `\Z`:
			return `\z`
		case part[0] == '{':
			return "{0" + part[1:]
		case part[0] == '[':
			return "[" + classSyntax.ReplaceAllStringFunc(part[1:], translateEscape)
		case part[0] == '\\':
			return translateEscape(part)
		}
		return m[0]
	})
}

func translateEscape(s string) string {
	switch s {
	case "[":
		return `\[`
	case `\_`:
		return "_"
	}
	return s
}

func (p *pattern) groupNumber(name string) int {
	n, err := strconv.Atoi(name)
	if err != nil {
		n = slices.Index(p.groups, name)
	}
	if n < 0 || n >= len(p.groups) {
		panic(failf("the regular expression has no group %s", name))
	}
	return n
}

// matched drops the engine's error, which quotes the text being searched.
func matched(m *regexp2.Match, err error) *regexp2.Match {
	if err != nil {
		panic(failf("a regular expression takes more than %s to match; simplify it", matchTimeout))
	}
	return m
}

func (p *pattern) first(s string) *regexp2.Match { return matched(p.FindStringMatch(s)) }

func (p *pattern) next(m *regexp2.Match) *regexp2.Match { return matched(p.FindNextMatch(m)) }

// group returns the text of a group, or nil if it took no part in the match.
func group(m *regexp2.Match, number int) Value {
	if g := m.GroupByNumber(number); g != nil && len(g.Captures) > 0 {
		return g.String()
	}
	return nil
}

func groupText(m *regexp2.Match, number int) string {
	s, _ := AsString(group(m, number))
	return s
}

var replacementSyntax = regexp.MustCompile(`(?s)\\(?:g<(\w+)>|(0[0-7]{0,2}|[0-7]{3})|(\d\d?)|.?)`)

// expand fills in the groups and escapes of a replacement.
func (p *pattern) expand(replacement string, match *regexp2.Match) string {
	return replaceMatches(replacementSyntax, replacement, func(m []string) string {
		switch escape := m[0][1:]; {
		case m[1]+m[3] != "":
			return groupText(match, p.groupNumber(m[1]+m[3]))
		case m[2] != "" || strings.ContainsAny(escape, `\abfnrtv`):
			decoded, _ := decodeEscape(escape)
			return decoded
		case escape == "" || len(escape) == 1 && letters.MatchString(escape):
			panic(failf("the replacement has the bad escape %s", m[0]))
		}
		return m[0]
	})
}

var regexFilters = builtins{
	"regex_replace": define("pattern replacement ignorecase multiline count", regexReplace),
	"regex_search":  define("*", regexSearch),
	"regex_findall": define("regex multiline ignorecase", regexFindAll),
	"regex_escape":  onText(func(s string) string { return regexSpecial.ReplaceAllString(s, `\$0`) }),
}

var regexSpecial = regexp.MustCompile(`[-()\[\]{}?*+|^$\\.&~# \t\n\r\v\f]`)

func regexReplace(c *call) Value {
	p := c.patterns.compile(c.strOr(0, ""), c.flag(2), c.flag(3))
	s := c.inputText()
	replacement := c.stringOf(c.argOr(1, ""))
	limit := c.integerOr(4, 0)
	runes := []rune(s)
	var b strings.Builder
	var done, count int
	for m := p.first(s); m != nil && (limit == 0 || count < limit); m = p.next(m) {
		count++
		b.WriteString(string(runes[done:m.Index]) + p.expand(replacement, m))
		done = m.Index + m.Length
		checkSize(b.Len())
		c.spend(stepWork + len(replacement))
	}
	return b.String() + string(runes[done:])
}

func regexSearch(c *call) Value {
	p := c.patterns.compile(c.str(0), truth(c.option("ignorecase", false)), truth(c.option("multiline", false)))
	m := p.first(c.inputText())
	switch {
	case m == nil:
		return nil
	case len(c.positional) == 1:
		return m.String()
	}
	return mapItems(c.positional[1:], func(reference Value) Value {
		name, ok := strings.CutPrefix(c.stringOf(reference), `\`)
		if !ok {
			panic(c.failf(`a group is written \1 or \g<name>`))
		}
		return group(m, p.groupNumber(strings.TrimSuffix(strings.TrimPrefix(name, "g<"), ">")))
	})
}

func regexFindAll(c *call) Value {
	p := c.patterns.compile(c.str(0), c.flag(2), c.flag(1))
	found := []Value{}
	size := 0
	for m := p.first(c.inputText()); m != nil; m = p.next(m) {
		groups := make(Tuple, len(p.groups))
		for i := range groups {
			groups[i] = groupText(m, i)
		}
		size = addSize(size, groups, 0)
		if len(groups) > 2 {
			found = append(found, groups[1:])
		} else {
			found = append(found, groups[len(groups)-1])
		}
	}
	return found
}

// regexTest defines a test that matches in the way of the re function with the given name.
func regexTest(parameters, matchType string) *builtin {
	return define(parameters, func(c *call) Value {
		source := c.strOr(0, "")
		kind := c.strOr(3, matchType)
		if kind == "fullmatch" {
			source = "(?:" + source + `)\Z`
		} else if kind != "match" && kind != "search" {
			panic(c.failf("match_type must be search, match or fullmatch"))
		}
		m := c.patterns.compile(source, c.flag(1), c.flag(2)).first(c.inputText())
		return m != nil && (kind == "search" || m.Index == 0)
	})
}
