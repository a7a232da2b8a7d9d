package yamlfile

import (
	"bytes"
	"fmt"
	"regexp"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// MaxValues bounds one YAML document. Parsing takes some hundreds of bytes for each, however short it is.
const MaxValues = 1_000_000

// Size refuses a stream with a document of too many values, before it is parsed. It counts the
// marks that can start one, also inside strings.
func Size(stream []byte) error {
	for document := range bytes.SplitSeq(stream, []byte("\n---\n")) {
		marks := 0
		for i, c := range document {
			switch c {
			case ',', '[', '{':
				marks++
			case ':', '-', '?':
				// A space or a line break follows a mark, and Unicode has line breaks too.
				if i+1 < len(document) && (document[i+1] <= ' ' || document[i+1] >= utf8.RuneSelf) {
					marks++
				}
			}
		}
		if marks > MaxValues {
			return fmt.Errorf("a YAML document is past the limit of %d values", MaxValues)
		}
	}
	return nil
}

// Mapping checks that data is a YAML mapping. It is for a file that is passed on as text, such as a chart's values.
func Mapping(data []byte) error {
	if err := Size(data); err != nil {
		return err
	}
	return Explain(data, yaml.Unmarshal(data, &map[string]yaml.Node{}))
}

// commonMistakes are what editors and web pages put into YAML, and what the parser's messages do not name.
var commonMistakes = []struct {
	*regexp.Regexp
	advice string
}{
	{regexp.MustCompile("^```"), "is a Markdown fence; remove it"},
	{regexp.MustCompile(`^ *\t`), "is indented with a tab; use spaces"},
	{regexp.MustCompile(`(^ *-?|:)\x{a0}`),
		"has a no-break space, as text copied from a web page does; type a plain one"},
	{regexp.MustCompile(`\x{feff}`), "has a byte order mark, as where two files were joined; remove it"},
}

// Explain adds the likely cause to an error from parsing data. It returns nil for nil.
func Explain(data []byte, err error) error {
	if err == nil {
		return nil
	}
	if number, advice := unreadableLine(data); number > 0 {
		return fmt.Errorf("line %d %s", number, advice)
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	const reach = 3 // the parser may notice a few lines later, or name where the mapping starts
	reported := 1
	_, _ = fmt.Sscanf(err.Error(), "yaml: line %d:", &reported) // The parser has the line only in its text, if not 1.
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if number < reported-reach || number > reported+reach {
			continue
		}
		for _, mistake := range commonMistakes {
			if mistake.Match(line) {
				return fmt.Errorf("%w; line %d %s", err, number, mistake.advice)
			}
		}
	}
	return err
}

// control matches the characters that YAML does not allow anywhere.
var control = regexp.MustCompile(`[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x{84}\x{86}-\x{9f}]`)

// unreadableLine finds what the parser refuses without naming a line. It returns 0 if there is none.
func unreadableLine(data []byte) (number int, advice string) {
	for line := range bytes.Lines(data) {
		number++
		if !utf8.Valid(line) {
			return number, "has a character that is not UTF-8, as in a file saved as Windows-1252; save it as UTF-8"
		}
		if control.Match(line) {
			return number, "has a control character; remove it, and save the file as UTF-8"
		}
	}
	return 0, ""
}
