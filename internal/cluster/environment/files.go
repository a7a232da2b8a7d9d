package environment

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/cluster/workdir"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/layout"
)

var (
	logName = regexp.MustCompile(`^\d{4,}-\d{8}T\d{6}Z-[\w-]+\.log$`)
	// remade matches the files that spraycan or Terraform make again, or that the user can give again.
	remade = regexp.MustCompile(`^(environment\.json|logins/[0-9a-f]+\.login|terraform/hosts\.yml|terraform/data/.*)$`)
)

// KitDir is the directory with a bundle's kubespray, overrides and programs.
func (e *Environment) KitDir(bundle string) string { return e.Path(kitsDir, bundle) }

// Kits returns the IDs of the bundles that have a [Environment.KitDir].
func (e *Environment) Kits() (ids []string) {
	dir, err := e.openDir()
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := fs.Glob(dir.FS(), kitsDir+"/*/*") // The pattern is valid.
	for _, name := range names {
		if id, ok := kitID(name); ok {
			ids = append(ids, id)
		}
	}
	return ids
}

// kitID returns the bundle whose kit has this path in an environment.
func kitID(name string) (id string, ok bool) {
	id, inKits := strings.CutPrefix(name, kitsDir+"/")
	_, _, isID := layout.ParseBundleID(id)
	return id, inKits && isID
}

// InspectKit sorts the files of a bundle's kit into spraycan's and the user's.
func (e *Environment) InspectKit(bundle string) (workdir.Contents, error) {
	dir, err := e.openDir()
	if err != nil {
		return workdir.Contents{}, err
	}
	defer dir.Close()
	return e.inspectKit(dir, bundle)
}

func (e *Environment) inspectKit(dir *os.Root, id string) (workdir.Contents, error) {
	kitDir, err := dir.OpenRoot(path.Join(kitsDir, id) + "/.")
	if err != nil {
		return workdir.Contents{}, err
	}
	defer kitDir.Close()
	var manifest *bundle.Manifest
	if installed, err := e.site.Find(id); err == nil {
		manifest = installed.Manifest
	}
	return workdir.Inspect(kitDir, manifest, e.site.Store())
}

// ClearKit deletes these files of a kit, and then its empty directories.
func (e *Environment) ClearKit(bundle string, names []string) error {
	dir, err := e.openDir()
	if err != nil {
		return err
	}
	defer dir.Close()
	top := path.Join(kitsDir, bundle)
	for _, name := range names {
		if err := dir.Remove(path.Join(top, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	var dirs []string
	err = fs.WalkDir(dir.FS(), top, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			dirs = append(dirs, name)
		}
		return err
	})
	for _, name := range slices.Backward(dirs) {
		_ = dir.Remove(name) // One that holds files of the user's stays.
	}
	return err
}

// UsersFiles returns the paths of all that spraycan cannot make again: credentials, the kubeconfig,
// Terraform's state, and whatever else it did not put there.
func (e *Environment) UsersFiles() ([]string, error) {
	dir, err := e.openDir()
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := e.usersFiles(dir)
	for i, name := range names {
		names[i] = e.Path(name)
	}
	return names, err
}

func (e *Environment) usersFiles(dir *os.Root) (names []string, err error) {
	err = fs.WalkDir(dir.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if id, ok := kitID(name); ok && entry.IsDir() {
			// If this fails, each of the kit's files counts as the user's.
			if contents, err := e.inspectKit(dir, id); err == nil {
				for _, within := range contents.Users() {
					names = append(names, path.Join(name, within))
				}
				return fs.SkipDir
			}
		}
		if !entry.IsDir() && !isOwn(name, entry) && !isFacts(dir, name) {
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

// isOwn reports whether spraycan made a file outside the kits, and can do without it.
func isOwn(name string, entry fs.DirEntry) bool {
	return isLog(name) || remade.MatchString(name) || isInventoryLink(name, entry) || fileio.IsTemporary(entry.Name())
}

func isLog(name string) bool { return path.Dir(name) == "logs" && logName.MatchString(path.Base(name)) }
