package tree

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// Patch applies the output of `git diff` or `diff -u` to the files under root. It skips the changes to a file
// that is missing and isOptional.
func Patch(root *os.Root, diff []byte, isOptional func(name string) bool) error {
	if !bytes.HasSuffix(diff, []byte("\n")) { // Editors drop it.
		diff = append(diff, '\n')
	}
	files, _, err := gitdiff.Parse(bytes.NewReader(diff))
	if err != nil {
		return err
	}
	if len(files) == 0 {
		return errors.New("it changes no file")
	}
	var failures []error
	for _, file := range files {
		if !bytes.Contains(diff, []byte("diff --git ")) {
			file.OldName = withoutFirstDir(root, file.OldName)
			file.NewName = withoutFirstDir(root, file.NewName)
		}
		if _, err := root.Lstat(file.OldName); err != nil && !file.IsNew && isOptional(file.OldName) {
			continue
		}
		if err := patchFile(root, file); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", cmp.Or(file.OldName, file.NewName), err))
		}
	}
	return errors.Join(failures...)
}

// withoutFirstDir drops the a/ or b/ of a plain unified diff, unless the tree has such a directory.
func withoutFirstDir(root *os.Root, name string) string {
	first, rest, found := strings.Cut(name, "/")
	if _, err := root.Stat(first); found && err != nil {
		return rest
	}
	return name
}

func patchFile(root *os.Root, file *gitdiff.File) error {
	var before []byte
	mode := file.NewMode.Perm()
	if file.IsNew {
		if _, err := root.Lstat(file.NewName); err == nil {
			return fs.ErrExist
		}
	} else {
		info, err := root.Stat(file.OldName)
		if err == nil {
			before, err = root.ReadFile(file.OldName)
		}
		if err != nil {
			return err
		}
		mode = cmp.Or(mode, info.Mode().Perm())
	}
	relocate(file.TextFragments, before)
	var after bytes.Buffer
	if err := gitdiff.Apply(&after, bytes.NewReader(before), file); err != nil {
		if failure, ok := errors.AsType[*gitdiff.ApplyError](err); ok && failure.Fragment > 0 {
			return fmt.Errorf("hunk %d: %w", failure.Fragment, err)
		}
		return err
	}
	if file.IsDelete || file.IsRename {
		if err := root.Remove(file.OldName); err != nil || file.IsDelete {
			return err
		}
	}
	if err := root.MkdirAll(path.Dir(file.NewName), 0o755); err != nil {
		return err
	}
	mode = cmp.Or(mode, 0o644)
	return errors.Join(root.WriteFile(file.NewName, after.Bytes(), mode), root.Chmod(file.NewName, mode))
}

// relocate moves each hunk to its lines, where those stand exactly once in the file.
func relocate(hunks []*gitdiff.TextFragment, content []byte) {
	lines := "\n" + string(content)
	for _, hunk := range hunks {
		old := "\n"
		for _, line := range hunk.Lines {
			if line.Old() {
				old += line.Line
			}
		}
		if at := strings.Index(lines, old); hunk.OldLines > 0 && at >= 0 && at == strings.LastIndex(lines, old) {
			hunk.OldPosition = int64(strings.Count(lines[:at], "\n")) + 1
		}
	}
}
