package backup

import (
	"archive/tar"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/spraycan/spraycan/internal/text"
)

// The limits of all inventories together. A link may lead to any directory.
const (
	maxInventoryBytes = 1 << 30
	maxInventoryFiles = 100_000
)

// besideAFile are the directories that Ansible and kubespray read next to an inventory's file.
var besideAFile = []string{"group_vars", "host_vars", "credentials", "artifacts", "patches"}

// inventories are the files outside a site that its environments link to. A backup has them under their
// whole paths, with the directories above them, so that their copies are open to the same users.
type inventories struct {
	// site is the site's directory, without links.
	site string
	// tops are files, links and whole directories. Their parents' paths have no links.
	tops         []string
	bytes, files int64
}

// add takes in an inventory, and returns the path of its copy. That is empty for one inside the site.
func (v *inventories) add(inventory string) (string, error) {
	info, err := os.Stat(inventory)
	if err != nil {
		return "", err
	}
	dir, err := filepath.EvalSymlinks(filepath.Dir(inventory))
	if err != nil {
		return "", err
	}
	top := filepath.Join(dir, filepath.Base(inventory))
	if isWithin(top, v.site) {
		return "", nil
	}
	problems := []error{v.addTree(top)}
	if !info.IsDir() {
		for _, name := range besideAFile {
			problems = append(problems, v.addTree(filepath.Join(dir, name)))
		}
	}
	return top, errors.Join(problems...)
}

// addTree takes in a path, and what the links at or below it lead to.
func (v *inventories) addTree(top string) error {
	if _, err := os.Lstat(top); errors.Is(err, fs.ErrNotExist) || v.has(top) {
		return nil
	}
	v.tops = slices.DeleteFunc(v.tops, func(other string) bool { return isWithin(other, top) })
	v.tops = append(v.tops, top)
	return filepath.Walk(top, func(place string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		if place == v.site {
			return fs.SkipDir
		}
		v.bytes += info.Size()
		v.files++
		if v.bytes > maxInventoryBytes || v.files > maxInventoryFiles {
			return fmt.Errorf("%s is past the limit of %s or %d files",
				top, text.Size(maxInventoryBytes), maxInventoryFiles)
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			return nil
		}
		target, isCopied := v.follow(place)
		if !isCopied {
			return nil
		}
		return v.addTree(target)
	})
}

// follow returns where a link ends, and whether that is a file or directory outside the site.
func (v *inventories) follow(link string) (target string, isCopied bool) {
	target, err := filepath.EvalSymlinks(link)
	if err != nil {
		return "", false
	}
	info, err := os.Stat(target)
	return target, err == nil && (info.IsDir() || info.Mode().IsRegular()) && !isWithin(target, v.site)
}

func (v *inventories) has(place string) bool {
	return slices.ContainsFunc(v.tops, func(top string) bool { return isWithin(place, top) })
}

func isWithin(place, dir string) bool {
	return place == dir || strings.HasPrefix(place, strings.TrimSuffix(dir, "/")+"/")
}

// walk visits the inventories, and each directory above them once.
func (v *inventories) walk(w walker) error {
	w.skip = func(name string) bool { return name == path.Join(inventoriesTop, v.site) }
	w.editLink = v.pointAtCopy
	seen := map[string]bool{}
	for _, top := range v.tops {
		if err := walkDownTo(w, top, seen); err != nil {
			return err
		}
	}
	return nil
}

// pointAtCopy makes a link relative, so that it leads to the copy of its target.
func (v *inventories) pointAtCopy(header *tar.Header, link string) {
	target, isCopied := v.follow(link)
	if isCopied {
		header.Linkname, _ = filepath.Rel(filepath.Dir(link), target) // Both are absolute.
	} else if target != "" {
		header.Linkname = target
	}
}

func walkDownTo(w walker, top string, seen map[string]bool) error {
	dir, err := os.OpenFile("/", searchOnly|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer func() { dir.Close() }()
	steps := strings.Split(top, "/")[1:]
	for {
		if !seen[dir.Name()] {
			seen[dir.Name()] = true
			if err := w.opened(dir, path.Join(inventoriesTop, dir.Name())); err != nil {
				return err
			}
		}
		if len(steps) == 1 {
			return w.child(dir, steps[0], path.Join(inventoriesTop, top))
		}
		next, err := openAt(dir, steps[0], searchOnly|unix.O_DIRECTORY)
		if err != nil {
			return err
		}
		dir.Close()
		dir = next
		steps = steps[1:]
	}
}
