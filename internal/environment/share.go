package environment

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spraycan/spraycan/internal/atomicfile"
)

// share gives the operators' group, if the site has one, the owner's rights to everything below
// root. That fails on another operator's file, which has them already.
func (e *Environment) share(root string) {
	parent, err := os.Stat(e.site.EnvironmentsDir())
	if err != nil || parent.Mode()&0o020 == 0 {
		return
	}
	operators := parent.Sys().(*syscall.Stat_t).Gid
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
		// ssh refuses a key that the group can read, and a copied inventory may hold one.
		if entry == nil || entry.Type()&fs.ModeSymlink != 0 || !entry.IsDir() && strings.HasPrefix(path, e.Path(inventoryName)) {
			return nil
		}
		info, err := entry.Info()
		// Ansible makes files elsewhere and moves them in, so they come with their maker's own group.
		if err == nil && info.Sys().(*syscall.Stat_t).Gid != operators {
			err = os.Lchown(path, -1, int(operators))
		}
		if err == nil && info.Mode()&0o700>>3&^info.Mode() != 0 {
			_ = os.Chmod(path, info.Mode()|info.Mode()&0o700>>3)
		}
		return nil
	})
}

// ClaimArtifacts makes the kubeconfig and its directory this user's. Kubespray sets their modes,
// which only the owner may. The caller holds the lock.
func (e *Environment) ClaimArtifacts() error {
	dir := filepath.Dir(e.Kubeconfig())
	own, old := dir+".new", dir+".old"
	// This fails unless an earlier call was killed between its renames.
	_ = os.Rename(old, dir)
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) || ownedByUser(dir) && ownedByUser(e.Kubeconfig()) {
		return nil
	}
	if err := errors.Join(os.RemoveAll(old), os.RemoveAll(own)); err != nil {
		return err
	}
	if err := copyPrivately(dir, own); err != nil {
		return explainPermission(err)
	}
	e.share(own)
	if err := os.Rename(dir, old); err != nil {
		return err
	}
	if err := os.Rename(own, dir); err != nil {
		return err
	}
	return os.RemoveAll(old)
}

func copyPrivately(from, to string) error {
	return fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return os.MkdirAll(filepath.Join(to, name), 0o700)
		}
		info, statErr := os.Stat(filepath.Join(from, name))
		data, readErr := os.ReadFile(filepath.Join(from, name))
		if err := cmp.Or(statErr, readErr); err != nil {
			return err
		}
		return atomicfile.WriteFile(filepath.Join(to, name), data, info.Mode()&0o700)
	})
}

func ownedByUser(path string) bool {
	info, err := os.Stat(path)
	return err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
}
