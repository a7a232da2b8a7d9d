// Package filetype tells whether a download that has no checksum can be the file that was asked for:
// it is not empty, not a server's error message, and whole if its format can show that.
package filetype

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/text"
)

const (
	// headSize is how much of a file tells its format. No error message is looked for in a longer file.
	headSize = 4 << 10
	// An archive may unpack to maxExpansion times its size, plus allowance.
	maxExpansion = 200
	allowance    = 256 << 20
)

var (
	// ErrBroken marks content that is empty, an error message, cut or damaged.
	ErrBroken = errors.New("not the whole file")
	// ErrUnverified marks content that is not of the format that its name says, or is too large to check.
	ErrUnverified = errors.New("it cannot be checked")
)

// format is a kind of file whose end can be told from a cut.
type format struct {
	name     string
	suffixes []string
	magic    magic
	check    func(file) error
}

// formats has a row for each. A file whose name has none of the suffixes goes by the first magic that it has.
var formats = []format{
	{"gzip file", []string{".gz"}, gzipMagic, checkCompressed},
	{"xz file", []string{".xz"}, xzMagic, checkCompressed},
	{"bzip2 file", []string{".bz2"}, bzip2Magic, checkCompressed},
	{"zstd file", []string{".zst", ".zstd"}, zstdMagic, checkCompressed},
	{"tar.gz archive", []string{".tar.gz", ".tgz"}, gzipMagic, checkCompressedTar},
	{"tar.xz archive", []string{".tar.xz", ".txz"}, xzMagic, checkCompressedTar},
	{"tar.bz2 archive", []string{".tar.bz2", ".tbz", ".tbz2"}, bzip2Magic, checkCompressedTar},
	{"tar.zst archive", []string{".tar.zst", ".tzst"}, zstdMagic, checkCompressedTar},
	{"tar archive", []string{".tar"}, magic{257, []string{"ustar"}}, checkTar},
	{"zip archive", []string{".zip", ".whl", ".jar", ".war"}, startsWith("PK\x03\x04"), checkZip},
	{"Debian package", []string{".deb", ".udeb"}, startsWith(arHeader + "debian-binary"), checkDeb},
	{"RPM package", []string{".rpm"}, startsWith("\xed\xab\xee\xdb"), checkRPM},
	{"ELF program", nil, startsWith("\x7fELF"), checkELF},
}

// magic is the bytes of which a format has one at offset.
type magic struct {
	offset  int
	choices []string
}

func startsWith(choices ...string) magic { return magic{choices: choices} }

func (m magic) matches(head string) bool {
	rest := head[min(m.offset, len(head)):]
	return slices.ContainsFunc(m.choices, func(choice string) bool { return strings.HasPrefix(rest, choice) })
}

// Check reads the content of a URL, and fails with ErrBroken or ErrUnverified if it cannot be the
// file. It reports whether the format shows that nothing is missing at the end.
func Check(ctx context.Context, rawURL string, content *io.SectionReader) (whole bool, err error) {
	start, err := io.ReadAll(io.NewSectionReader(content, 0, min(content.Size(), headSize)))
	if err != nil {
		return false, err
	}
	head := string(start)
	name := fileName(rawURL)
	if content.Size() < headSize {
		if err := checkMessage(name, head); err != nil {
			return false, err
		}
	}
	return checkFormat(ctx, name, head, content)
}

func checkFormat(ctx context.Context, name, head string, content *io.SectionReader) (whole bool, err error) {
	format, found := formatOf(name, head)
	if !found {
		return false, nil
	}
	if !format.magic.matches(head) {
		return false, fmt.Errorf("%w: its content is not a %s, as its name says", ErrUnverified, format.name)
	}
	limit := maxExpansion*content.Size() + allowance
	remaining := &budget{ctx: ctx, left: limit}
	err = format.check(file{content, remaining})
	switch {
	case ctx.Err() != nil:
		return false, ctx.Err()
	case remaining.left < 0:
		return false, fmt.Errorf("%w: it unpacks to more than the limit of %s", ErrUnverified, text.Size(limit))
	case err != nil:
		return false, fmt.Errorf("%w: the %s is cut or damaged (%w)", ErrBroken, format.name, err)
	}
	return true, nil
}

// fileName returns the path of a URL in lower case.
func fileName(rawURL string) string {
	parsed, err := url.Parse(rawURL)
	if err != nil {
		return ""
	}
	return strings.ToLower(parsed.Path)
}

// formatOf returns the format with the longest suffix of name, or else the first whose magic is in head.
func formatOf(name, head string) (format, bool) {
	var named format
	longest := 0
	for _, f := range formats {
		for _, suffix := range f.suffixes {
			if strings.HasSuffix(name, suffix) && len(suffix) > longest {
				named = f
				longest = len(suffix)
			}
		}
	}
	if longest > 0 {
		return named, true
	}
	i := slices.IndexFunc(formats, func(f format) bool { return f.magic.matches(head) })
	if i < 0 {
		return format{}, false
	}
	return formats[i], true
}

// file is content that is being checked.
type file struct {
	*io.SectionReader
	budget *budget
}

// from returns the part of the file that starts at offset.
func (f file) from(offset int64) file {
	return file{io.NewSectionReader(f, offset, max(f.Size()-offset, 0)), f.budget}
}

// budget stops a check that unpacks too much, or is cancelled.
type budget struct {
	ctx  context.Context
	left int64
}

var errOverBudget = errors.New("over the limit")

// meter charges what is read from r to the budget.
func (b *budget) meter(r io.Reader) io.Reader { return meteredReader{r, b} }

type meteredReader struct {
	io.Reader
	*budget
}

func (m meteredReader) Read(p []byte) (int, error) {
	if err := m.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := m.Reader.Read(p)
	m.left -= int64(n)
	if m.left < 0 {
		return 0, errOverBudget
	}
	return n, err
}
