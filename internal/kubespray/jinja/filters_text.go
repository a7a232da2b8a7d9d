package jinja

import (
	"regexp"
	"strings"
)

var textFilters = builtins{
	"lower":      stringMethods["lower"],
	"upper":      stringMethods["upper"],
	"capitalize": stringMethods["capitalize"],
	"trim":       stringMethods["strip"],
	"split":      stringMethods["split"],
	"center":     define("width", center),
	"safe":       define("", func(c *call) Value { return c.inputText() }),
	"title":      onText(func(s string) string { return titleWords.ReplaceAllStringFunc(s, capitalize) }),
	"escape":     onText(htmlEscaper.Replace),
	"wordcount":  define("", wordCount),
	"replace": define("old new count", func(c *call) Value {
		return replace(c.inputText(), text(c.arg(0)), text(c.arg(1)), c.integerOr(2, -1))
	}),
	"format":    define("*", formatFilter),
	"indent":    define("width first blank", indent),
	"truncate":  define("length killwords end leeway", truncateFilter),
	"quote":     define("", shellQuote),
	"basename":  define("", func(c *call) Value { return baseName(c.inputString()) }),
	"dirname":   define("", dirName),
	"splitext":  define("", splitExtension),
	"path_join": define("", joinPath),
}

var (
	htmlEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&#34;", "'", "&#39;")
	titleWords  = regexp.MustCompile(`[^-\s({\[<]+`)
	shellSafe   = regexp.MustCompile(`^[\w@%+=:,./-]+$`)
)

func wordCount(c *call) Value {
	return int64(len(strings.FieldsFunc(c.inputText(), func(r rune) bool { return !isWordRune(r) })))
}

func formatFilter(c *call) Value {
	if c.named.Len() == 0 {
		return percentFormat(c.inputText(), Tuple(c.positional))
	}
	if len(c.positional) > 0 {
		panic(c.failf("takes positional or named arguments, not both"))
	}
	return percentFormat(c.inputText(), c.named)
}

func indent(c *call) Value {
	prefix, ok := AsString(c.argOr(0, nil))
	if !ok {
		prefix = pad("", c.integerOr(0, 4), " ", '<')
	}
	lines := splitLines(c.inputString() + "\n")
	checkRepeat(len(prefix), len(lines))
	for i, line := range lines {
		if i == 0 && c.flag(1) || i > 0 && (line != "" || c.flag(2)) {
			lines[i] = prefix + line
		}
	}
	return strings.Join(lines, "\n")
}

func truncateFilter(c *call) Value {
	runes := []rune(c.inputString())
	limit := c.integerOr(0, 255)
	end := c.strOr(2, "...")
	leeway := c.integerOr(3, 5)
	if limit < length(end) || leeway < 0 {
		panic(c.failf("the length must hold the ending, and the leeway cannot be negative"))
	}
	if len(runes)-leeway <= limit {
		return c.input
	}
	kept := string(runes[:limit-length(end)])
	if i := strings.LastIndex(kept, " "); i >= 0 && !c.flag(1) {
		kept = kept[:i]
	}
	return kept + end
}

func shellQuote(c *call) Value {
	if c.input == nil {
		return "''"
	}
	s := c.inputText()
	if shellSafe.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'"'"'`) + "'"
}

// baseName differs from path.Base: Python's is "" after a trailing slash.
func baseName(path string) string { return path[strings.LastIndex(path, "/")+1:] }

func dirName(c *call) Value {
	head := strings.TrimSuffix(c.inputString(), baseName(c.inputString()))
	if trimmed := strings.TrimRight(head, "/"); trimmed != "" {
		return trimmed
	}
	return head
}

func splitExtension(c *call) Value {
	path := c.inputString()
	if !strings.Contains(strings.TrimLeft(baseName(path), "."), ".") {
		return Tuple{path, ""}
	}
	dot := strings.LastIndex(path, ".")
	return Tuple{path[:dot], path[dot:]}
}

func joinPath(c *call) Value {
	if isString(c.input) {
		return c.input
	}
	var path strings.Builder
	for _, part := range mapItems(c.inputItems(), c.stringOf) {
		if strings.HasPrefix(part, "/") {
			path.Reset()
		} else if path.Len() > 0 && !strings.HasSuffix(path.String(), "/") {
			path.WriteByte('/')
		}
		path.WriteString(part)
	}
	return path.String()
}
