package environment

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/spraycan/spraycan/internal/cluster/workdir"
	"github.com/spraycan/spraycan/internal/fault"
)

// operatorsRead matches what operators need of root's environment to look at it, and to use its cluster.
var operatorsRead = regexp.MustCompile(`^(\.|terraform|terraform/hosts\.yml|(artifacts|bundles|logins|logs)(/.*)?)$`)

// share gives the site's operators, if it has any, their rights to everything below top.
func (e *Environment) share(top string) {
	group := e.Operators()
	switch {
	case group == nil:
	case !group.Outranked():
		// This fails on another operator's file, which has the rights already.
		for _, f := range filesBelow(top) {
			_ = e.shareToWrite(f.path, f.info, group.ID())
		}
	case e.isRoots() && e.checkContent() == nil:
		for _, f := range filesBelow(top) {
			_ = e.shareToRead(f.path, f.info, group.ID()) // Then operators cannot read it, which is safe.
		}
	}
}

type file struct {
	path string
	info fs.FileInfo
}

// filesBelow returns top and all that can be read below it, except links.
func filesBelow(top string) (files []file) {
	// The slash leads into an environment that is itself a link.
	_ = filepath.Walk(top+"/", func(path string, info fs.FileInfo, _ error) error {
		if info != nil && info.Mode()&fs.ModeSymlink == 0 {
			files = append(files, file{filepath.Clean(path), info})
		}
		return nil
	})
	return files
}

// ownersRights returns the owner's permission bits, moved to the group's place.
func ownersRights(mode fs.FileMode) fs.FileMode { return mode & 0o700 >> 3 }

func (e *Environment) shareToWrite(path string, info fs.FileInfo, group int) error {
	// ssh refuses a key that the group can read, and a copied inventory may hold one.
	if !info.IsDir() && strings.HasPrefix(path, e.Path(inventoryName)) {
		return nil
	}
	if strings.HasPrefix(path, e.SnapshotsDir()+"/") {
		return nil
	}
	// Ansible makes files elsewhere and moves them in, so they come with their maker's own group.
	if err := setGroup(path, info, group); err != nil {
		return err
	}
	mode := info.Mode() | ownersRights(info.Mode())
	if info.IsDir() {
		mode |= fs.ModeSetgid
	}
	return setMode(path, info, mode)
}

// shareToRead changes the mode before the group, so that operators can at no time write the file.
func (e *Environment) shareToRead(path string, info fs.FileInfo, group int) error {
	name, err := filepath.Rel(e.Path(), path)
	if err != nil {
		return err
	}
	mode := info.Mode() &^ (fs.ModeSetgid | 0o020)
	if !operatorsRead.MatchString(name) || workdir.IsCredential(name) {
		return setMode(path, info, mode)
	}
	const groupReads = 0o050
	granted := ownersRights(mode) & groupReads
	if err := setMode(path, info, mode|granted); err != nil {
		return err
	}
	return setGroup(path, info, group)
}

func groupOf(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Gid) }

func setGroup(path string, info fs.FileInfo, group int) error {
	if groupOf(info) == group {
		return nil
	}
	return os.Lchown(path, -1, group)
}

func setMode(path string, info fs.FileInfo, mode fs.FileMode) error {
	if mode == info.Mode() {
		return nil
	}
	return os.Chmod(path, mode)
}

// HandOver gives an environment that root made to a user, and so to all operators. Only root may call it.
func (e *Environment) HandOver(user int) error {
	if !e.ownedByRoot() {
		return fault.Usage.Errorf("environment %s is the operators' already", e.Name)
	}
	if err := e.acquire(); err != nil {
		return err
	}
	defer e.Unlock()
	if !e.isRoots() { // An earlier spraycan has shared its content, which root must not touch.
		return e.lock.Chown(user, -1)
	}
	if err := e.loadChecked(); err != nil {
		return err
	}
	group := e.Operators().ID()
	// Each directory comes after its content, so root touches nothing where an operator can write.
	for _, f := range slices.Backward(filesBelow(e.Path())) {
		if err := e.shareToWrite(f.path, f.info, group); err != nil {
			return err
		}
		if err := os.Chown(f.path, user, group); err != nil {
			return err
		}
	}
	return nil
}
