package environment

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/spraycan/spraycan/internal/cluster/operators"
	"github.com/spraycan/spraycan/internal/fault"
)

// On a site with operators, an environment is either root's or theirs. Only root can write root's,
// and root runs nothing for theirs. The directory's owner and mode say which it is, as an operator
// can forge neither.

// Operators returns the site's operators, or nil if it has none.
func (e *Environment) Operators() *operators.Group {
	return operators.Of(e.site.EnvironmentsDir(), e.Admin)
}

// Writable reports whether this user may change the environment.
func (e *Environment) Writable() bool {
	return !errors.Is(unix.Access(e.Path(), unix.W_OK), unix.EACCES)
}

// ownedByRoot reports whether root made the directory, and the link to it if there is one.
func (e *Environment) ownedByRoot() bool {
	entry, entryErr := os.Lstat(e.Path())
	dir, dirErr := os.Stat(e.Path())
	return entryErr == nil && dirErr == nil && operators.Owner(entry) == 0 && operators.Owner(dir) == 0
}

// isRoots reports whether the directory is root's alone. Only root gets a true answer.
func (e *Environment) isRoots() bool {
	group := operators.Of(e.site.EnvironmentsDir()) // Admin is not to be believed yet.
	return e.ownedByRoot() && group.CheckFile(e.Path()) == nil && group.CheckFile(e.Path(stateFile)) == nil
}

// protect keeps operators from replacing what root has among the environments, and from writing
// what root makes from now on.
func (e *Environment) protect() error {
	if !e.Operators().Outranked() {
		return nil
	}
	umask := syscall.Umask(0o077) // It can be read only by setting it.
	syscall.Umask(umask | 0o022)
	info, err := os.Stat(e.site.EnvironmentsDir())
	if err != nil || info.Mode()&fs.ModeSticky != 0 {
		return err
	}
	return os.Chmod(e.site.EnvironmentsDir(), info.Mode()|fs.ModeSticky)
}

// PrepareToUse readies the environment for a command that takes no lock. It fails if this is root,
// and the environment is the operators'. If an earlier spraycan made it for root and shared it, root
// gets a private copy until [Environment.RemoveCopy], so that the operators keep their rights.
func (e *Environment) PrepareToUse() error {
	if e.lock != nil || !e.Operators().Outranked() {
		return nil
	}
	if err := e.protect(); err != nil {
		return err
	}
	if !e.ownedByRoot() {
		return e.refuseRoot()
	}
	if e.isRoots() {
		return e.loadChecked()
	}
	return e.useCopy()
}

// prepareToChange reads the environment afresh for a command that will change it.
func (e *Environment) prepareToChange() error {
	if !e.Writable() && e.ownedByRoot() {
		return fault.Usage.Errorf("environment %s is root's, so operators can only read it; run this with sudo, "+
			"or hand it to the operators with `sudo spraycan env update %[1]s --owner $USER`", e.Name)
	}
	if !e.Operators().Outranked() || e.isRoots() {
		return e.loadChecked()
	}
	if !e.ownedByRoot() {
		return e.refuseRoot()
	}
	return e.takeOver(nil)
}

func (e *Environment) refuseRoot() error {
	return fault.Usage.Errorf("operators can write environment %s, so root runs nothing for it\n"+
		"run this as an operator, without sudo, or make it root's alone: sudo %s", e.Name, e.takeOverCommand())
}

func (e *Environment) loadChecked() error {
	if err := e.load(); err != nil {
		return err
	}
	return e.checkContent()
}

// checkContent fails, for root only, if an operator can change anything but an inventory.
func (e *Environment) checkContent() error {
	group := e.Operators()
	if !group.Outranked() {
		return nil
	}
	entries, err := os.ReadDir(e.Path())
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if isInventoryLink(entry.Name(), entry) {
			continue
		}
		if err := group.CheckTree(e.Path(entry.Name())); err != nil {
			return fmt.Errorf("%w\ncheck its content, and let only root write it", err)
		}
	}
	return nil
}

// CheckSources fails, for root only, if an operator can change one of these inventories or Terraform
// projects, or what is read from beside it. Each can make Ansible or Terraform run any command.
func (e *Environment) CheckSources(paths ...string) error {
	group := e.Operators()
	for _, path := range paths {
		trees := []string{path}
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			for _, name := range []string{"group_vars", "host_vars", "credentials", "artifacts"} {
				trees = append(trees, filepath.Join(filepath.Dir(path), name))
			}
		}
		for _, tree := range trees {
			if err := group.CheckTree(tree); err != nil {
				return fmt.Errorf("%w\ncheck %s, and keep it where only you and root can write; "+
					"or make and use the environment as an operator, without sudo", err, path)
			}
		}
	}
	return nil
}

// openDir opens the environment's directory so that no link can lead out of it. Root does not follow
// an operator's link to the directory either.
func (e *Environment) openDir() (*os.Root, error) {
	entry, err := os.Lstat(e.Path())
	if err != nil {
		return nil, err
	}
	// With the dot, a pipe in the directory's place is an error and not a wait.
	dir, err := os.OpenRoot(e.Path() + "/.")
	if err != nil {
		return nil, err
	}
	if !e.Operators().Outranked() {
		return dir, nil
	}
	opened, err := dir.Stat(".")
	isRootsLink := entry.Mode()&fs.ModeSymlink != 0 && operators.Owner(entry) == 0
	if err == nil && !os.SameFile(entry, opened) && !isRootsLink {
		err = fmt.Errorf("root does not follow an operator's link, %s; put the directory in its place", e.Path())
	}
	if err != nil {
		dir.Close()
		return nil, err
	}
	return dir, nil
}

func isInventoryLink(name string, entry fs.DirEntry) bool {
	return entry.Type()&fs.ModeSymlink != 0 && (name == inventoryName || strings.HasPrefix(name, inventoryName+"."))
}
