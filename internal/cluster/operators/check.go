package operators

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/spraycan/spraycan/internal/fault"
)

// maxLinks is how many symbolic links one path may pass, as in Linux.
const maxLinks = 40

// writableError names a place that an operator can change.
type writableError struct{ Path, Cause string }

func (e *writableError) Error() string {
	return fmt.Sprintf("root does not use %q, as an operator can change it: %s", e.Path, e.Cause)
}

// Unwrap marks the error as wrong usage.
func (e *writableError) Unwrap() error { return fault.Usage }

// CheckFile fails, for root only, if an operator can change or replace a file, or create it where
// it is missing. It looks at every directory and link on the way, so what passes stays safe.
func (g *Group) CheckFile(path string) error {
	if !g.Outranked() {
		return nil
	}
	_, err := g.resolve(path)
	return err
}

// CheckTree is [Group.CheckFile] for a path and all below it, and for what links there lead to.
func (g *Group) CheckTree(path string) error {
	if !g.Outranked() {
		return nil
	}
	return g.checkTree(path, map[string]bool{})
}

func (g *Group) checkTree(path string, seen map[string]bool) error {
	resolved, err := g.resolve(path)
	if err != nil || resolved == "" {
		return err
	}
	return filepath.Walk(resolved, func(path string, info fs.FileInfo, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist): // A run may be at work here.
			return nil
		case err != nil:
			return err
		case seen[path] && info.IsDir():
			return fs.SkipDir
		case seen[path]:
			return nil
		}
		seen[path] = true
		if info.Mode()&fs.ModeSymlink != 0 {
			return g.checkTree(path, seen)
		}
		return g.checkEntry(path, info)
	})
}

// resolve follows a path as the kernel does, and checks each step. It returns "" for a missing file.
func (g *Group) resolve(path string) (string, error) {
	if !filepath.IsAbs(path) {
		workDir, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = workDir + "/" + path
	}
	current := "/"
	names := strings.Split(path, "/")
	for links := 0; len(names) > 0; {
		next := filepath.Join(current, names[0])
		names = names[1:]
		info, err := os.Lstat(next)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) {
			return "", g.checkPath(current)
		}
		if err != nil {
			return "", err
		}
		if err := g.checkStep(next, info); err != nil {
			return "", err
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			current = next
			continue
		}
		target, err := os.Readlink(next)
		if err != nil {
			return "", err
		}
		links++
		if links > maxLinks {
			return "", fmt.Errorf("%s: %w", path, unix.ELOOP)
		}
		if filepath.IsAbs(target) {
			current = "/"
		}
		names = append(strings.Split(target, "/"), names...)
	}
	return current, g.checkPath(current)
}

// checkStep checks an entry on the way to a file. In a sticky directory, such as /tmp, nobody can
// replace what another user owns.
func (g *Group) checkStep(path string, info fs.FileInfo) error {
	if info.Mode()&(fs.ModeSticky|fs.ModeSymlink) != 0 {
		return g.checkOwner(path, info)
	}
	return g.checkEntry(path, info)
}

func (g *Group) checkPath(path string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	return g.checkEntry(path, info)
}

func (g *Group) checkOwner(path string, info fs.FileInfo) error {
	if g.hasUser(Owner(info)) {
		return &writableError{path, fmt.Sprintf("it belongs to user %d", Owner(info))}
	}
	return nil
}

func (g *Group) checkEntry(path string, info fs.FileInfo) error {
	switch {
	case info.Mode()&fs.ModeCharDevice != 0: // What is written to /dev/null does not come back.
	case info.Mode()&0o002 != 0:
		return &writableError{path, "everybody can write it"}
	case groupCanWrite(info) && g.overlaps(groupOf(info)):
		return &writableError{path, fmt.Sprintf("group %d can write it", groupOf(info))}
	case groupCanWrite(info) && hasACL(path): // The group's bits are then the most that the list grants.
		return &writableError{path, "its access control list lets others write it"}
	}
	return g.checkOwner(path, info)
}

func hasACL(path string) bool {
	_, err := unix.Lgetxattr(path, "system.posix_acl_access", nil)
	return err == nil
}
