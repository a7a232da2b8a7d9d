package secret

import (
	"regexp"
	"slices"
	"strings"
)

const quoted = `('[^']*'|"[^"]*")`

var (
	expressionTag = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	statementTag  = regexp.MustCompile(`(?s)\{%.*?%\}`)
	branchTag     = regexp.MustCompile(`^\{%[-+\s]*el(se|if)`)
	anyTag        = regexp.MustCompile(`(?s)\{\{.*?\}\}|\{%.*?%\}`)
	constant      = regexp.MustCompile(quoted)
	formatField   = regexp.MustCompile(`%(\(\w+\))?s|\{\w*\}`)

	// resultConstant is a string that an expression may give as its result.
	resultConstant = regexp.MustCompile(`(?:^\{\{[-\s(]*|\b(?:default|d|ternary)[(\s]\s*|\s(?:or|else)\s+)` + quoted +
		`\s*(?:[,)]|-?\}\}|if\s|\|\s*(?:b64encode|b64enc|urlencode|quote|string|trim)\b)`)
	// fallback is a variable, or a lookup of one, and the string that stands in for it.
	fallback = regexp.MustCompile(`([\w.]+)['"\])\s]*(?:\|\s*(?:default|d)[(\s]\s*|\sor\s+|,\s*default=)` + quoted)
)

// fillIn returns a template with each expression replaced by the result of value. Lines keep their numbers.
func fillIn(source string, value func(expression string) string) string {
	breaks := func(tag string) string { return strings.Repeat("\n", strings.Count(tag, "\n")) }
	source = statementTag.ReplaceAllStringFunc(source, func(tag string) string {
		if branchTag.MatchString(tag) && !strings.Contains(tag, "\n") {
			return " "
		}
		return breaks(tag)
	})
	return expressionTag.ReplaceAllStringFunc(source, func(tag string) string { return value(tag) + breaks(tag) })
}

// expansions returns what a template spells out: with a reference for every expression, and with
// the constants that expressions may give. Plain text has only itself.
func expansions(source string) []string {
	if !strings.Contains(source, "{{") && !strings.Contains(source, "{%") {
		return []string{source}
	}
	referring := fillIn(source, func(string) string { return reference })
	spelled := fillIn(source, func(expression string) string {
		for _, match := range resultConstant.FindAllStringSubmatch(expression, -1) {
			if text := unquote(match[1]); !isPlaceholder(text) && !strings.Contains(text, "\n") {
				return text
			}
		}
		return reference
	})
	return slices.Compact([]string{referring, spelled})
}

func unquote(text string) string { return text[1 : len(text)-1] }

// inTags returns the secrets inside the tags of a template.
func inTags(source string) (found []Finding) {
	line := 1
	end := 0
	for _, span := range anyTag.FindAllStringIndex(source, -1) {
		line += strings.Count(source[end:span[0]], "\n")
		end = span[0]
		for _, finding := range inTag(source[span[0]:span[1]]) {
			finding.Line = line
			found = append(found, finding)
		}
	}
	return found
}

func inTag(tag string) []Finding {
	if !hasHint(tag) {
		return nil
	}
	for _, match := range fallback.FindAllStringSubmatch(tag, -1) {
		if isCredential(match[1], unquote(match[2])) {
			return []Finding{{Kind: Credential, Key: match[1]}}
		}
	}
	tag = formatField.ReplaceAllLiteralString(tag, reference)
	found := inLine(tag, true)
	for _, text := range constant.FindAllString(tag, -1) {
		if found == nil {
			found = inLine(unquote(text), false)
		}
	}
	return found
}

// InValue reports whether a string under this name is a secret, or has one in it. The string may be
// a template, which may refer to a secret but not spell it out. The name may be empty.
func InValue(name, value string) bool {
	s := newSearch()
	s.scalar(place{name: name}, value)
	return len(s.found) > 0
}

// InTemplate is [InValue] for a template whose result may be a credential, as under a name that passes
// [MayBeName]. A constant that it gives as a default, or encodes, then counts too.
func InTemplate(source string, underSecretName bool) bool {
	return InValue("", source) || underSecretName && len(expansions(source)) > 1
}
