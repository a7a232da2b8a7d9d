// Package listpath names files in variables that hold lists, such as PATH and ANSIBLE_INVENTORY.
// Those have no way to quote their separator.
package listpath

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spraycan/spraycan/internal/cluster/operators"
)

// special has the separators of such lists.
const special = ":,"

// Safe returns a path as it is if a list can hold it, and else another path to the same
// file, through a link that only this user can change. The file need not exist.
func Safe(path string) (string, error) {
	last := strings.LastIndexAny(path, special)
	if last < 0 {
		return path, nil
	}
	_, rest, _ := strings.Cut(path[last:], "/")
	target, err := filepath.Abs(strings.TrimSuffix(path, rest))
	if err != nil {
		return "", err
	}
	dir, err := dirFor(target)
	if err != nil {
		return "", err
	}
	link := filepath.Join(dir, plainName(filepath.Base(target)))
	return filepath.Join(link, rest), ensureLink(target, link)
}

// Inventory is [Safe] for an inventory, beside which Ansible looks for variables.
func Inventory(path string) (string, error) {
	safe, err := Safe(path)
	if err != nil || !strings.ContainsAny(filepath.Base(path), special) {
		return safe, err
	}
	path, err = filepath.Abs(path)
	if err != nil {
		return "", err
	}
	for _, name := range []string{"group_vars", "host_vars"} {
		err := ensureLink(filepath.Join(filepath.Dir(path), name), filepath.Join(filepath.Dir(safe), name))
		if err != nil {
			return "", err
		}
	}
	return safe, nil
}

func plainName(name string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(special, r) {
			return '_'
		}
		return r
	}, name)
}

// dirFor makes the directory for the link to target. Its name is the same in every run.
func dirFor(target string) (string, error) {
	temp := os.TempDir()
	if strings.ContainsAny(temp, special) || !filepath.IsAbs(temp) {
		temp = "/tmp"
	}
	own := filepath.Join(temp, fmt.Sprint("spraycan-links-", os.Geteuid()))
	if err := os.Mkdir(own, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	info, err := os.Lstat(own)
	if err != nil {
		return "", err
	}
	if !info.IsDir() || operators.Owner(info) != os.Geteuid() || info.Mode()&0o022 != 0 {
		return "", fmt.Errorf("%s is not yours alone; remove it, or set TMPDIR to another directory", own)
	}
	dir := filepath.Join(own, fmt.Sprintf("%.8x", sha256.Sum256([]byte(target))))
	return dir, os.MkdirAll(dir, 0o700)
}

func ensureLink(target, link string) error {
	if err := os.Symlink(target, link); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
