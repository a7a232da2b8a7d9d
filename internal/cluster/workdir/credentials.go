package workdir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spraycan/spraycan/internal/fileio"
)

var treePrefix = regexp.MustCompile(`^kubespray-[^/]*/`)

// IsCredential reports whether a file is named as those in kubespray's credentials_dir are.
func IsCredential(name string) bool { return strings.HasSuffix(name, ".creds") }

type credential struct {
	// from is where it lies, and name where it belongs in a kit.
	from, name string
	modified   time.Time
}

// CarryCredentials copies into the kit in dir the credentials that lie in other kits, or in its own
// earlier trees. A credentials_dir below playbook_dir moves with each tree, and kubespray would make
// new keys that do not fit the cluster. The newest file of a name wins, and none is replaced.
func CarryCredentials(dir string, kits []string) error {
	var found []credential
	for _, kit := range kits {
		more, err := findCredentials(kit)
		if err != nil {
			return err
		}
		found = append(found, more...)
	}
	slices.SortStableFunc(found, func(a, b credential) int { return b.modified.Compare(a.modified) })
	for _, c := range found {
		to := filepath.Join(dir, c.name)
		data, err := os.ReadFile(c.from)
		if err == nil {
			err = os.MkdirAll(filepath.Dir(to), 0o700)
		}
		if err == nil {
			err = fileio.CreateAtomic(to, data, 0o600)
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

func findCredentials(kit string) (found []credential, err error) {
	err = fs.WalkDir(os.DirFS(kit), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !IsCredential(name) {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		inKit := treePrefix.ReplaceAllString(name, "kubespray/")
		found = append(found, credential{filepath.Join(kit, name), inKit, info.ModTime()})
		return nil
	})
	return found, err
}

// carryFromTrees is [CarryCredentials] for a directory of the user's, of which only the trees are looked at.
func carryFromTrees(dir string) error {
	trees, _ := fs.Glob(os.DirFS(dir), "kubespray-*") // The pattern is valid.
	trees = slices.DeleteFunc(trees, func(name string) bool { return !unpackedName.MatchString(name) })
	for i, name := range trees {
		trees[i] = filepath.Join(dir, name)
	}
	return CarryCredentials(filepath.Join(dir, "kubespray"), trees)
}
