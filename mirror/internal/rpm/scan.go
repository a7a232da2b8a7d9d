package rpm

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"html"
	"io"
)

const maxTagSize = 4 << 20

// tag is an XML tag without its "<", and the text up to the next one. It is valid only during the
// call that it is passed to.
type tag []byte

// scanTags calls visit for each tag of a document. A distribution's indexes unpack to hundreds of
// megabytes, which is too much for encoding/xml. As "<" is escaped in text and in attributes,
// splitting there finds every tag.
func scanTags(r io.Reader, visit func(name []byte, t tag) error) error {
	scanner := bufio.NewScanner(r)
	scanner.Buffer(make([]byte, 32<<10), maxTagSize)
	scanner.Split(splitAtTags)
	for scanner.Scan() {
		piece := scanner.Bytes()
		end := 0
		for end < len(piece) && piece[end] > ' ' && piece[end] != '>' && (piece[end] != '/' || end == 0) {
			end++
		}
		if err := visit(piece[:end], piece); err != nil {
			return err
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("it has an element of more than %d MiB", maxTagSize>>20)
	}
	return scanner.Err()
}

func splitAtTags(data []byte, atEOF bool) (advance int, piece []byte, err error) {
	if i := bytes.IndexByte(data, '<'); i >= 0 {
		return i + 1, data[:i], nil
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

func (t tag) rawText() []byte {
	_, text, _ := bytes.Cut(t, []byte(">"))
	return text
}

func (t tag) text() string { return html.UnescapeString(string(bytes.TrimSpace(t.rawText()))) }

// attribute returns "" for one that the tag lacks.
func (t tag) attribute(name string) string {
	for rest := []byte(t); ; {
		before, after, _ := bytes.Cut(rest, []byte("="))
		after = bytes.TrimSpace(after)
		if len(after) == 0 {
			return ""
		}
		var value []byte
		value, rest, _ = bytes.Cut(after[1:], after[:1])
		before = bytes.TrimSpace(before)
		start := len(before) - len(name)
		if start >= 0 && string(before[start:]) == name && (start == 0 || before[start-1] <= ' ') {
			return html.UnescapeString(string(value))
		}
	}
}

func (t tag) evr() evr {
	v := evr{t.attribute("epoch"), t.attribute("ver"), t.attribute("rel")}
	if v.epoch == "0" {
		v.epoch = ""
	}
	return v
}
