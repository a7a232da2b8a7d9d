package fetch

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/spraycan/spraycan/internal/store"
)

const (
	sniffSize = 512
	gzipMagic = "\x1f\x8b"
	// A download may grow by maxExpansion, and by excess, when its Content-Encoding is undone.
	maxExpansion = 100
)

var (
	errPage = errors.New("the server sent a web page, such as a proxy's login form")

	pageStart = regexp.MustCompile(`(?is)^\x{feff}?(\s|<!--.*?-->)*<(!doctype\s+html|html[\s>])`)
	pageName  = regexp.MustCompile(`(?i)\.html?($|[?#])`)
	gzipName  = regexp.MustCompile(`(?i)\.t?gz($|[?#])`)
)

// head returns the first bytes of r, or as many as there are before an error.
func head(r io.Reader) string {
	start, _ := io.ReadAll(io.LimitReader(r, sniffSize))
	return string(start)
}

// isPage goes by the content too, as servers label both binaries as HTML and pages as binaries.
func isPage(header http.Header, start string) bool {
	isText := strings.HasPrefix(http.DetectContentType([]byte(start)), "text/")
	return pageStart.MatchString(start) || isText && strings.HasPrefix(header.Get("Content-Type"), "text/html")
}

func isGzipEncoded(header http.Header) bool {
	return strings.HasSuffix(strings.ToLower(header.Get("Content-Encoding")), "gzip")
}

// isWrapped tells content that the server compressed, unasked, from a .tar.gz that it only labels so.
func (t *transfer) isWrapped(content *store.Partial) bool {
	if !isGzipEncoded(t.header) {
		return false
	}
	inner, err := gzip.NewReader(content.Content())
	isArchive := gzipName.MatchString(t.URL) || gzipName.MatchString(t.finalPath)
	return err == nil && (!isArchive || strings.HasPrefix(head(inner), gzipMagic))
}

func unwrap(decoded, content *store.Partial) error {
	inner, err := gzip.NewReader(content.Content())
	if err := errors.Join(err, decoded.Restart("")); err != nil {
		return err
	}
	limit := maxExpansion*content.Size() + excess
	if err := store.Copy(decoded, io.LimitReader(inner, limit+1)); err != nil {
		return fmt.Errorf("undoing its Content-Encoding: %w", err)
	}
	if decoded.Size() > limit {
		return fmt.Errorf("its Content-Encoding expands past the limit of %d times its size", maxExpansion)
	}
	return nil
}
