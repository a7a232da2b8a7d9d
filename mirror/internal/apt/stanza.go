package apt

import (
	"iter"
	"strings"
)

// stanza is one paragraph of a Release or Packages file. It stays a slice of the file's text, and
// fields are found on demand: a distribution has 70,000 packages, of which a few hundred matter.
type stanza string

func stanzas(file string) iter.Seq[stanza] {
	return func(yield func(stanza) bool) {
		for paragraph := range strings.SplitSeq(file, "\n\n") {
			paragraph = strings.Trim(paragraph, "\n")
			if paragraph != "" && !yield(stanza(paragraph)) {
				return
			}
		}
	}
}

// fields yields each field's name and whole text, with its continuation lines.
func (s stanza) fields(yield func(name, whole string) bool) {
	for rest := string(s); rest != ""; {
		end := 0
		for line := range strings.Lines(rest) {
			if end > 0 && line[0] != ' ' && line[0] != '\t' {
				break
			}
			end += len(line)
		}
		name, _, ok := strings.Cut(rest[:end], ":")
		if ok && !yield(name, rest[:end]) {
			return
		}
		rest = rest[end:]
	}
}

func (s stanza) get(field string) string {
	for name, whole := range s.fields {
		if len(name) == len(field) && strings.EqualFold(name, field) {
			return strings.TrimSpace(whole[len(name)+1:])
		}
	}
	return ""
}

func (s stanza) without(field string) stanza {
	var kept strings.Builder
	for name, whole := range s.fields {
		if !strings.EqualFold(name, field) {
			kept.WriteString(whole)
		}
	}
	return stanza(strings.TrimRight(kept.String(), "\n"))
}
