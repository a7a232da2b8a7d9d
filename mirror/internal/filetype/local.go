package filetype

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/text"
)

// CheckLocal is [Check] for a file of the user's own, which may have any name and any text.
func CheckLocal(ctx context.Context, name string, content *io.SectionReader) error {
	head := headOf(content)
	if err := CheckNoPointer(content); err != nil {
		return err
	}
	_, err := checkFormat(ctx, strings.ToLower(name), head, content)
	if errors.Is(err, ErrUnverified) {
		return nil
	}
	return err
}

// CheckNoPointer refuses an empty file, and what git leaves in place of a large one.
func CheckNoPointer(content *io.SectionReader) error {
	switch head := headOf(content); {
	case head == "":
		return fmt.Errorf("%w: it is empty", ErrBroken)
	case strings.HasPrefix(head, "version https://git-lfs.github.com/spec/"):
		return errors.New("it is a Git LFS pointer; run `git lfs pull`")
	}
	return nil
}

func headOf(content *io.SectionReader) string {
	head := make([]byte, headSize)
	n, _ := content.ReadAt(head, 0) // Whoever reads on meets the same failure.
	return string(head[:n])
}

// IsGzip reports whether content begins as gzip does.
func IsGzip(content *io.SectionReader) bool { return gzipMagic.matches(headOf(content)) }

// IsCompressed reports whether content begins as gzip, xz, bzip2 or zstd does.
func IsCompressed(content *io.SectionReader) bool {
	head := headOf(content)
	return slices.ContainsFunc(compressions, func(c compression) bool { return c.magic.matches(head) })
}

// Unpack passes use content without its compression, if it has any, and then reads what use has left.
func Unpack(ctx context.Context, content *io.SectionReader, use func(io.Reader) error) error {
	limit := maxExpansion*content.Size() + allowance
	f := file{content, &budget{ctx: ctx, left: limit}}
	if !IsCompressed(content) {
		return use(f.budget.meter(f.buffered()))
	}
	err := f.unpack(use)
	if f.budget.left < 0 {
		return fmt.Errorf("it unpacks to more than the limit of %s", text.Size(limit))
	}
	return err
}
