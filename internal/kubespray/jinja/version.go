package jinja

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

func versionTest(c *call) Value {
	if c.given(2) && c.given(3) {
		panic(c.failf("takes strict or version_type, not both"))
	}
	if !Truthy(c.input) || !Truthy(c.arg(0)) {
		panic(c.failf("a version cannot be empty"))
	}
	scheme := c.strOr(3, "loose")
	if c.flag(2) {
		scheme = "strict"
	}
	return ordered(versionOperator(c), compareVersions(c, scheme, c.inputText(), text(c.arg(0))))
}

func versionOperator(c *call) string {
	switch name := c.strOr(1, "eq"); name {
	case "==", "=", "eq":
		return "=="
	case "!=", "<>", "ne":
		return "!="
	case "<", "lt":
		return "<"
	case "<=", "le":
		return "<="
	case ">", "gt":
		return ">"
	case ">=", "ge":
		return ">="
	default:
		panic(c.failf("%q is not an operator; use ==, !=, <, <=, > or >=", name))
	}
}

func compareVersions(c *call, scheme, a, b string) int {
	var key func(string) []Value
	switch scheme {
	case "loose":
		return compareLoose(c, a, b)
	case "strict":
		key = strictKey
	case "semver", "semantic":
		key = semanticKey
	case "pep440":
		key = pep440Key
	default:
		panic(c.failf("version_type must be loose, strict, semver or pep440"))
	}
	for _, version := range []string{a, b} {
		if key(version) == nil {
			panic(c.failf("%q is not a %s version", version, scheme))
		}
	}
	return compare(key(a), key(b))
}

// looseParts splits a version into runs of digits, of lower-case letters and of anything else but dots.
func looseParts(version string) []string {
	class := func(c byte) int {
		switch {
		case '0' <= c && c <= '9':
			return 0
		case 'a' <= c && c <= 'z':
			return 1
		}
		return 2
	}
	parts := make([]string, 0, 4)
	for field := range strings.SplitSeq(version, ".") {
		start := 0
		for i := 1; i <= len(field); i++ {
			if i == len(field) || class(field[i]) != class(field[start]) {
				parts = append(parts, field[start:i])
				start = i
			}
		}
	}
	return parts
}

func compareLoose(c *call, a, b string) int {
	return slices.CompareFunc(looseParts(a), looseParts(b), func(x, y string) int {
		if isDigits(x) != isDigits(y) {
			panic(c.failf("cannot compare %q with %q: one has a number where the other has text; "+
				"write both with a leading v or both without", a, b))
		}
		if isDigits(x) {
			x = strings.TrimLeft(x, "0")
			y = strings.TrimLeft(y, "0")
			return cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(x, y))
		}
		return strings.Compare(x, y)
	})
}

// The keys below order as their versions do, and are nil for a malformed version.
var (
	strictVersion   = regexp.MustCompile(`^(\d+)\.(\d+)(?:\.(\d+))?(?:([ab])(\d+))?$`)
	semanticVersion = regexp.MustCompile(`^(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)` +
		`(?:-([\dA-Za-z-]+(?:\.[\dA-Za-z-]+)*))?(?:\+[\dA-Za-z-]+(?:\.[\dA-Za-z-]+)*)?$`)
	pep440Version = regexp.MustCompile(`^v?(?:(\d+)!)?(\d+(?:\.\d+)*)` +
		`(?:[-_.]?(alpha|a|beta|b|preview|pre|c|rc)[-_.]?(\d*))?` +
		`(-\d+|[-_.]?(?:post|rev|r)[-_.]?\d*)?([-_.]?dev[-_.]?\d*)?(?:\+([a-z\d]+(?:[-_.][a-z\d]+)*))?$`)
)

// trailingNumber returns the number that s ends in, or 0.
func trailingNumber(s string) Value {
	n, _ := parseInt(s[len(strings.TrimRight(s, "0123456789")):], 10)
	return n
}

// identifierKeys orders numbers by value, and either before or after all words.
func identifierKeys(identifiers []string, numbersFirst bool) []Value {
	return mapItems(identifiers, func(s string) Value {
		if isDigits(s) {
			return Tuple{!numbersFirst, trailingNumber(s)}
		}
		return Tuple{numbersFirst, s}
	})
}

func strictKey(version string) []Value {
	m := strictVersion.FindStringSubmatch(version)
	if m == nil {
		return nil
	}
	return append(mapItems(m[1:4], trailingNumber), m[4] == "", m[4], trailingNumber(m[5]))
}

func semanticKey(version string) []Value {
	m := semanticVersion.FindStringSubmatch(version)
	if m == nil {
		return nil
	}
	return append(mapItems(m[1:4], trailingNumber), m[4] == "", identifierKeys(strings.Split(m[4], "."), true))
}

func pep440Key(version string) []Value {
	m := pep440Version.FindStringSubmatch(strings.ToLower(strings.TrimSpace(version)))
	if m == nil {
		return nil
	}
	release := mapItems(strings.Split(m[2], "."), trailingNumber)
	for len(release) > 0 && equal(release[len(release)-1], int64(0)) {
		release = release[:len(release)-1]
	}
	pre := m[3]
	post := m[5]
	dev := m[6]
	// Phases order as letters: a development release, then a, b, c for a candidate, and z for a final one.
	phase := "z"
	switch {
	case pre != "":
		phase = min(pre[:1], "c")
	case post == "" && dev != "":
		phase = ""
	}
	local := strings.FieldsFunc(m[7], func(c rune) bool { return strings.ContainsRune("-_.", c) })
	return []Value{
		trailingNumber(m[1]), release, phase, trailingNumber(m[4]),
		post != "", trailingNumber(post), dev == "", trailingNumber(dev), identifierKeys(local, false),
	}
}
