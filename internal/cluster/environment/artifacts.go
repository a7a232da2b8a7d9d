package environment

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spraycan/spraycan/internal/cluster/operators"
	"github.com/spraycan/spraycan/internal/fileio"
)

// ClaimArtifacts makes the kubeconfig and its directory this user's. Kubespray sets their modes,
// which only the owner may. The caller holds the lock.
func (e *Environment) ClaimArtifacts() error {
	dir := filepath.Dir(e.Kubeconfig())
	own := dir + ".new"
	old := dir + ".old"
	// This fails unless an earlier call was killed between its renames.
	_ = os.Rename(old, dir)
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if ownedByUser(dir) && ownedByUser(e.Kubeconfig()) {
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
		return fileio.WriteFileAtomic(filepath.Join(to, name), data, info.Mode()&0o700)
	})
}

func ownedByUser(path string) bool {
	info, err := os.Stat(path)
	return err == nil && operators.Owner(info) == os.Geteuid()
}
