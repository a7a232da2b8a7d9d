package build

import (
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/text"
)

const (
	minPartSize = 16 << 10
	fat32Limit  = 4<<30 - 1
)

// ParsePartSize reads a size such as "700MB". It takes "4GiB" for FAT32's limit, which is a byte less.
func ParsePartSize(value string) (int64, error) {
	size, err := humanize.ParseBytes(value)
	// The library drops commas, and would read "4,7GB" as 47 GB.
	switch {
	case err != nil || size > 1<<60 || strings.Contains(value, ","):
		return 0, fault.Usage.Errorf("%q is no size such as 4GiB, 4.7GB or 700MB", value)
	case size < minPartSize:
		return 0, fault.Usage.Errorf("%q is less than the smallest part, %s; give a unit, as in 4GiB or 700MB",
			value, text.Size(minPartSize))
	case size == fat32Limit+1:
		return fat32Limit, nil
	}
	return int64(size), nil
}

// checkOutput refuses a path that cannot be written, or that holds something other than a bundle.
func (t Target) checkOutput() error {
	dir := filepath.Dir(t.Output)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return fault.Usage.Errorf("-o %s: there is no directory %s", t.Output, dir)
	}
	if info, err := os.Stat(t.Output); err == nil && !info.Mode().IsRegular() {
		return fault.Usage.Errorf("-o %s is a directory or device; name a file", t.Output)
	}
	// A whole bundle and a split one cannot share a name.
	written := t.Output
	other := bundle.PartName(t.Output, 0)
	if t.Split > 0 {
		written, other = other, written
	}
	if _, err := os.Stat(other); err == nil {
		return fault.Usage.Errorf("-o %s: %s exists, and would be taken for the new bundle; "+
			"move it away, or name another file", t.Output, other)
	}
	return t.checkReplaceable(written)
}

// checkReplaceable refuses to write over a file that is no bundle, or that is the base.
func (t Target) checkReplaceable(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return nil // There is nothing to lose, or writing reports it.
	}
	defer file.Close()
	// Any start of a bundle will do, down to an empty file.
	head, _ := io.ReadAll(io.LimitReader(file, int64(len(bundle.Magic))))
	if string(head) != bundle.Magic[:len(head)] {
		return fault.Usage.Errorf("-o %s exists and is no bundle; remove it, or name another file", path)
	}
	if t.Since != "" && isSameFile(path, bundle.Locate(t.Since)) {
		return fault.Usage.Errorf("-o %s would replace the base, which a site needs before the delta; "+
			"name another file", path)
	}
	return nil
}

// write replaces the output with what fill writes, and returns the paths of its files.
func (t Target) write(fill func(io.Writer) error) ([]string, error) {
	if t.Split > 0 {
		return bundle.WriteParts(t.Output, t.Split, fill)
	}
	return []string{t.Output}, fileio.WriteLargeAtomic(t.Output, 0o644, fill)
}
