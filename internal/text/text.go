// Package text reads the small files that people edit by hand, and writes values for people to read.
package text

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns r as UTF-8 with Unix line ends, and refuses more than limit bytes.
func Read(r io.Reader, limit int64) ([]byte, error) {
	data, err := ReadAll(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), limit)
	return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), err
}

// ReadFile is Read for a named file.
func ReadFile(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := Read(f, limit)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

// ReadAll returns the bytes of r unchanged, and refuses more than limit of them.
func ReadAll(r io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("larger than the limit of %s", Size(limit))
	}
	return data, err
}

// Size writes a number of bytes for people: "1.5 MiB".
func Size(n int64) string { return humanize.IBytes(uint64(max(n, 0))) }

// Days writes the whole days of a duration for people: "59 days".
func Days(d time.Duration) string { return english.Plural(int(d.Hours()/24), "day", "") }

// Printable returns s as it is, or quoted if it has characters that a terminal would act on.
func Printable(s string) string {
	if strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(s)
	}
	return s
}

// DidYouMean returns `; did you mean "x"?` for the choice that word is a typo of, or "".
func DidYouMean(word string, choices []string) string {
	best := ""
	least := max(2, len(word)/3) + 1
	for _, choice := range choices {
		if distance := levenshtein.ComputeDistance(word, choice); distance < least {
			best = choice
			least = distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}
