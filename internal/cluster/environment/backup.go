package environment

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/site"
)

// ErrInUse says that a command has locked an environment.
var ErrInUse = errors.New("is in use by another command")

// Held is a directory among the environments that no command changes. It may be damaged, or set aside.
type Held struct {
	*Environment
	Dir *os.File
}

// HoldAll keeps runs out of every environment until release is called. The error may be [ErrInUse].
func HoldAll(s *site.Site) (all []Held, release func(), err error) {
	entries, err := os.ReadDir(s.EnvironmentsDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, explainPermission(err)
	}
	var locks []*os.File
	release = func() {
		for _, lock := range locks {
			fileio.Unlock(lock)
		}
		locks = nil
	}
	for _, entry := range entries {
		e := &Environment{Name: entry.Name(), site: s}
		if info, err := os.Stat(e.Path()); err != nil || !info.IsDir() {
			continue
		}
		dir, err := e.hold()
		if err != nil {
			release()
			return nil, nil, err
		}
		locks = append(locks, dir)
		_ = e.load() // One that is damaged is copied as it is.
		all = append(all, Held{e, dir})
	}
	return all, release, nil
}

func (e *Environment) hold() (*os.File, error) {
	root, err := e.openDir()
	if err != nil {
		return nil, err
	}
	defer root.Close()
	dir, err := root.Open(".")
	if err != nil {
		return nil, err
	}
	err = fileio.TryLock(dir, fileio.Shared)
	wasReplaced := err == nil && !fileio.StillAtPath(dir)
	if wasReplaced || errors.Is(err, fileio.ErrLocked) {
		err = fmt.Errorf("environment %s %w", e.Name, ErrInUse)
	}
	if err != nil {
		fileio.Unlock(dir)
		return nil, err
	}
	return dir, nil
}

// InventoryLinks maps the name of each link in the environment's directory to its inventory.
func (e *Environment) InventoryLinks() map[string]string {
	links := map[string]string{}
	for i, inventory := range e.Linked() {
		if inventory != e.link(i) {
			links[filepath.Base(e.link(i))] = inventory
		}
	}
	return links
}

// HasDoubtfulLinks reports whether operators may have moved the links of an environment that root made.
// A copy of a link no longer tells.
func (e *Environment) HasDoubtfulLinks() bool {
	if !e.Operators().Outranked() || e.isRoots() {
		return false
	}
	_, byRoot := e.linkedByRoot()
	return !byRoot
}

// Unpacked returns a test for the paths in the environment that its bundles give again: each kit's own
// files, and the directories that have nothing else.
func (e *Environment) Unpacked() func(name string) bool {
	inspected := map[string]bool{}
	needed := map[string]bool{}
	for _, id := range e.Kits() {
		contents, err := e.InspectKit(id)
		if err != nil { // Then each of its files counts as the user's.
			continue
		}
		kit := path.Join(kitsDir, id)
		inspected[kit] = true
		for _, within := range contents.Users() {
			for name := path.Join(kit, within); name != "."; name = path.Dir(name) {
				needed[name] = true
			}
		}
	}
	return func(name string) bool {
		for above := name; above != "."; above = path.Dir(above) {
			if inspected[above] {
				return !needed[name]
			}
		}
		return false
	}
}
