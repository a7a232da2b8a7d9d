package jinja

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// onText defines a builtin that turns the text of its input into other text.
func onText(convert func(string) string) *builtin {
	return define("", func(c *call) Value { return convert(c.inputText()) })
}

func everyRune(is func(rune) bool) *builtin {
	return define("", func(c *call) Value {
		return c.inputText() != "" && strings.TrimLeftFunc(c.inputText(), is) == ""
	})
}

func hasAffix(has func(s, affix string) bool) *builtin {
	return define("affix", func(c *call) Value {
		affixes, ok := c.arg(0).(Tuple)
		if !ok {
			affixes = Tuple{c.arg(0)}
		}
		return slices.ContainsFunc(affixes, func(affix Value) bool { return has(c.inputText(), c.stringOf(affix)) })
	})
}

func strips(trim func(string, func(rune) bool) string) *builtin {
	return define("chars", func(c *call) Value {
		if !c.given(0) {
			return trim(c.inputText(), isSpace)
		}
		return trim(c.inputText(), func(r rune) bool { return strings.ContainsRune(c.str(0), r) })
	})
}

func finds(index func(s, part string) int, required bool) *builtin {
	return define("sub", func(c *call) Value {
		s := c.inputText()
		if i := index(s, c.str(0)); i >= 0 {
			return int64(utf8.RuneCountInString(s[:i]))
		}
		if required {
			panic(c.failf("the substring is not in the string"))
		}
		return int64(-1)
	})
}

func justifies(align byte) *builtin {
	return define("width fillchar", func(c *call) Value {
		return pad(c.inputText(), c.integer(0), c.strOr(1, " "), align)
	})
}

var stringMethods = builtins{
	"lower":        onText(strings.ToLower),
	"upper":        onText(strings.ToUpper),
	"capitalize":   onText(capitalize),
	"title":        onText(func(s string) string { return letters.ReplaceAllStringFunc(s, capitalize) }),
	"strip":        strips(strings.TrimFunc),
	"lstrip":       strips(strings.TrimLeftFunc),
	"rstrip":       strips(strings.TrimRightFunc),
	"startswith":   hasAffix(strings.HasPrefix),
	"endswith":     hasAffix(strings.HasSuffix),
	"find":         finds(strings.Index, false),
	"rfind":        finds(strings.LastIndex, false),
	"index":        finds(strings.Index, true),
	"rindex":       finds(strings.LastIndex, true),
	"isdigit":      everyRune(unicode.IsDigit),
	"isdecimal":    everyRune(unicode.IsDigit),
	"isnumeric":    everyRune(unicode.IsNumber),
	"isalpha":      everyRune(unicode.IsLetter),
	"isalnum":      everyRune(func(c rune) bool { return unicode.IsLetter(c) || unicode.IsNumber(c) }),
	"isspace":      everyRune(isSpace),
	"islower":      hasOnlyCase(unicode.IsLower, unicode.IsUpper),
	"isupper":      hasOnlyCase(unicode.IsUpper, unicode.IsLower),
	"ljust":        justifies('<'),
	"rjust":        justifies('>'),
	"center":       define("width fillchar", center),
	"zfill":        define("width", func(c *call) Value { return pad(c.inputText(), c.integer(0), "0", '=') }),
	"removeprefix": define("prefix", func(c *call) Value { return strings.TrimPrefix(c.inputText(), c.str(0)) }),
	"removesuffix": define("suffix", func(c *call) Value { return strings.TrimSuffix(c.inputText(), c.str(0)) }),
	"count":        define("sub", func(c *call) Value { return int64(strings.Count(c.inputText(), c.str(0))) }),
	"replace":      define("old new count", replaceMethod),
	"join":         define("items", joinMethod),
	"split":        define("sep maxsplit", splitMethod),
	"rsplit":       define("sep maxsplit", func(c *call) Value { return reversed(Strings(split(c, reverseString))) }),
	"splitlines":   define("", func(c *call) Value { return Strings(splitLines(c.inputText())) }),
	"partition":    partitions(strings.Index, 0),
	"rpartition":   partitions(strings.LastIndex, 2),
	"format":       define("*", braceFormat),
	"encode":       refuses("str.encode()"),
	"casefold":     refuses("str.casefold()"),
	"swapcase":     refuses("str.swapcase()"),
}

var (
	letters    = regexp.MustCompile(`[\p{Lu}\p{Ll}\p{Lt}]+`)
	lineBreaks = regexp.MustCompile(`\r\n|[\n\r\v\f\x1c-\x1e\x{85}\x{2028}\x{2029}]`)
)

func replaceMethod(c *call) Value {
	return replace(c.inputText(), c.str(0), c.str(1), c.integerOr(2, -1))
}

func joinMethod(c *call) Value { return join(mapItems(iterate(c.arg(0)), c.stringOf), c.inputText()) }

func splitMethod(c *call) Value { return Strings(split(c, func(s string) string { return s })) }

// refuses defines a method that this package does not evaluate.
func refuses(what string) *builtin {
	return define("*", func(*call) Value { panic(unsupported("%s", what)) })
}

func hasOnlyCase(is, other func(rune) bool) *builtin {
	return define("", func(c *call) Value {
		return strings.ContainsFunc(c.inputText(), is) && !strings.ContainsFunc(c.inputText(), other)
	})
}

// partitions defines partition, which puts a string without the separator at the index whole.
func partitions(index func(s, part string) int, whole int) *builtin {
	return define("sep", func(c *call) Value {
		s := c.inputText()
		separator := c.str(0)
		if i := index(s, separator); i >= 0 {
			return Tuple{s[:i], separator, s[i+len(separator):]}
		}
		parts := Tuple{"", "", ""}
		parts[whole] = s
		return parts
	})
}

func capitalize(s string) string {
	_, size := utf8.DecodeRuneInString(s)
	return strings.ToTitle(s[:size]) + strings.ToLower(s[size:])
}

func center(c *call) Value {
	s := c.inputText()
	width := c.integerOr(0, 80)
	fill := c.strOr(1, " ")
	if width%2 == 1 && length(s)%2 == 0 && width > length(s) {
		s = fill + s // in an odd width, Python puts the spare column on the left
	}
	return pad(s, width, fill, '^')
}

func replace(s, old, replacement string, count int) string {
	checkRepeat(len(replacement), strings.Count(s, old))
	return strings.Replace(s, old, replacement, count)
}

func join(parts []string, separator string) string {
	checkRepeat(len(separator), len(parts))
	return strings.Join(parts, separator)
}

func reverseString(s string) string {
	runes := []rune(s)
	slices.Reverse(runes)
	return string(runes)
}

// split is str.split, on text seen through mirror, which rsplit uses to start from the right.
func split(c *call, mirror func(string) string) []string {
	s := mirror(c.inputString())
	limit := min(c.integerOr(1, -1), maxSize)
	if !c.given(0) {
		return mapItems(splitFields(s, limit), mirror)
	}
	if c.str(0) == "" {
		panic(c.failf("the separator is empty"))
	}
	if limit >= 0 {
		limit++
	}
	return mapItems(strings.SplitN(s, mirror(c.str(0)), limit), mirror)
}

func splitFields(s string, limit int) []string {
	var fields []string
	for s = strings.TrimLeftFunc(s, isSpace); s != ""; s = strings.TrimLeftFunc(s, isSpace) {
		end := strings.IndexFunc(s, isSpace)
		if end < 0 || len(fields) == limit {
			end = len(s)
		}
		fields = append(fields, s[:end])
		s = s[end:]
	}
	return fields
}

func splitLines(s string) []string {
	lines := lineBreaks.Split(s, -1)
	if lines[len(lines)-1] == "" {
		return lines[:len(lines)-1]
	}
	return lines
}
