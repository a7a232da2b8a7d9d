package bundle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/manifests"
)

var partSuffix = regexp.MustCompile(`\.\d{3}$`)

// Locate returns path, or that of its first part if the bundle is there only in parts.
func Locate(path string) string {
	if !exists(path) && exists(PartName(path, 0)) {
		return PartName(path, 0)
	}
	return path
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// ReadFile passes to read the bundle at path, or all the parts if path is the first. If any is
// missing or has another size, or if read finds damage, the error names each part that is wrong.
func ReadFile(ctx context.Context, path string, read func(io.Reader) error) error {
	path = Locate(path)
	stem := partSuffix.ReplaceAllString(path, "")
	first := PartName(stem, 0)
	file, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) && !exists(first) && exists(PartName(stem, 1)) {
		return fault.Missing.Errorf("%s is missing; it is the first part, which lists the others", first)
	}
	if err != nil {
		return fault.Usage.Wrap(err)
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { file.Close() })()
	if path == first {
		err = readParts(ctx, stem, file, read)
	} else {
		err = read(file)
	}
	isLaterPart := path != first && path != stem
	if isLaterPart && errors.Is(err, errNotABundle) {
		err = fault.Usage.Errorf("this is a later part; name the first, %s", first)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func readParts(ctx context.Context, stem string, first *os.File, read func(io.Reader) error) error {
	m, head, err := peek(io.NewSectionReader(first, 0, 2*maxManifestSize))
	if err != nil || len(m.Parts) == 0 {
		return read(first) // which says what is wrong with it, once it has checked the signature
	}
	set := &partSet{ctx: ctx, stem: stem, head: head, parts: m.Parts}
	defer func() { set.open.Close() }()
	var total int64
	for i := range set.parts {
		if info, err := os.Stat(PartName(stem, i)); err != nil || info.Size() != set.size(i) {
			return set.diagnose(fault.Mismatch.Errorf("%s changed while it was read", PartName(stem, i)))
		}
		total += set.size(i)
	}
	err = read(io.NewSectionReader(set, 0, total))
	if errors.Is(err, fault.Mismatch) && !errors.Is(err, ErrUntrusted) {
		return set.diagnose(err)
	}
	return err
}

// partSet reads parts as one file, with one of them open at a time.
type partSet struct {
	ctx   context.Context
	stem  string
	head  int64
	parts []manifests.Blob
	open  *os.File
}

// skipped is how much of a part its digest leaves out.
func (s *partSet) skipped(i int) int64 {
	if i == 0 {
		return s.head
	}
	return 0
}

func (s *partSet) size(i int) int64 { return s.skipped(i) + s.parts[i].Size }

func (s *partSet) ReadAt(p []byte, offset int64) (read int, err error) {
	for i := 0; i < len(s.parts) && read < len(p) && err == nil; i++ {
		if offset >= s.size(i) {
			offset -= s.size(i)
			continue
		}
		var n int
		length := int(min(int64(len(p)-read), s.size(i)-offset))
		n, err = s.readPart(i, p[read:read+length], offset)
		read += n
		offset = 0
	}
	return read, err
}

func (s *partSet) readPart(i int, p []byte, offset int64) (n int, err error) {
	if path := PartName(s.stem, i); s.open == nil || s.open.Name() != path {
		s.open.Close()
		s.open, err = os.Open(path)
	}
	if err := errors.Join(err, s.ctx.Err()); err != nil {
		return 0, err
	}
	return s.open.ReadAt(p, offset)
}

// diagnose reads every part to name those that are wrong, and returns cause if none is.
func (s *partSet) diagnose(cause error) error {
	var problems []error
	for i := range s.parts {
		if err := s.check(i); err != nil {
			problems = append(problems, err)
		}
	}
	if err := s.ctx.Err(); err != nil || len(problems) == 0 {
		return errors.Join(cause, err)
	}
	var summary strings.Builder
	fmt.Fprintf(&summary, "%d of its %d parts must be copied again from where it was built",
		len(problems), len(s.parts))
	onlyFirstIsRight := len(problems) == len(s.parts)-1 && s.check(0) == nil
	if onlyFirstIsRight && !errors.Is(errors.Join(problems...), fault.Missing) {
		summary.WriteString(", unless it is the first that is from another build")
	}
	return fmt.Errorf("%s:\n%w", &summary, errors.Join(problems...))
}

func (s *partSet) check(i int) error {
	path := PartName(s.stem, i)
	file, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return fault.Missing.Errorf("%s is missing", path)
	}
	if err != nil {
		return err
	}
	defer file.Close()
	sum := store.NewDigester()
	if _, err := file.Seek(s.skipped(i), io.SeekStart); err != nil {
		return err
	}
	if _, err := io.Copy(cancellable{s.ctx, sum}, file); err != nil {
		return err
	}
	switch found := sum.Blob(); {
	case found == s.parts[i]:
		return nil
	case slices.Contains(s.parts, found):
		rightName := PartName(s.stem, slices.Index(s.parts, found))
		return fault.Mismatch.Errorf("%s holds what should be in %s", path, rightName)
	case found.Size != s.parts[i].Size:
		return fault.Mismatch.Errorf("%s has %d bytes, and should have %d", path, s.skipped(i)+found.Size, s.size(i))
	}
	return fault.Mismatch.Errorf("%s is damaged, or from another build", path)
}
