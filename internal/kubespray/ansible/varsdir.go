package ansible

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/secret/vault"
)

// Dir is a directory that holds files of variables.
type Dir struct {
	FS fs.FS
	// Name is how messages spell the directory; it may be empty.
	Name   string
	Source Source

	keys *vault.Keyring
}

// Loaded is what one or more files of variables hold.
type Loaded struct {
	Vars Vars
	// Encrypted names the files that are vaults, and were not read.
	Encrypted []string
	Warnings  []string

	omissions []omission
}

func (l *Loaded) add(other Loaded) {
	if l.Vars == nil {
		l.Vars = Vars{}
	}
	maps.Copy(l.Vars, other.Vars)
	l.Encrypted = append(l.Encrypted, other.Encrypted...)
	l.Warnings = append(l.Warnings, other.Warnings...)
	l.omissions = append(l.omissions, other.omissions...)
}

// varsExtensions returns the extensions of variable files, in the order that Ansible tries them.
func varsExtensions() []string { return []string{"", ".yml", ".yaml", ".json"} }

// Load reads the first that exists of name, name.yml, name.yaml and name.json,
// as a file or as a directory. Where none does, the result is empty.
func (d Dir) Load(name string) (Loaded, error) { return d.loadFirst(name, varsExtensions()) }

// LoadMain reads the main file of a role's defaults or vars directory. Here a directory comes last.
func (d Dir) LoadMain(dir string) (Loaded, error) {
	return d.loadFirst(path.Join(dir, "main"), append(varsExtensions()[1:], ""))
}

func (d Dir) loadFirst(name string, extensions []string) (Loaded, error) {
	var found []string
	var omissions []omission
	for _, extension := range extensions {
		if _, err := fs.Stat(d.FS, name+extension); err == nil {
			found = append(found, name+extension)
		} else if errors.Is(err, fs.ErrPermission) {
			return Loaded{}, d.pathError(name+extension, err)
		}
		omissions = append(omissions, d.danglingLink(name+extension)...)
	}
	if len(found) == 0 {
		return Loaded{omissions: omissions}, nil
	}
	loaded, err := d.load(found[0], 0)
	loaded.omissions = append(loaded.omissions, omissions...)
	for _, hidden := range found[1:] {
		loaded.omissions = append(loaded.omissions, omission{
			file: d.displayName(hidden),
			what: fmt.Sprintf("%s: Ansible ignores it because %s exists",
				d.displayName(hidden), d.displayName(found[0])),
			fix: "merge the two",
		})
	}
	return loaded, err
}

// danglingLink returns an omission if name is a link to nothing.
func (d Dir) danglingLink(name string) []omission {
	if _, err := fs.Stat(d.FS, name); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if _, err := fs.Lstat(d.FS, name); err != nil {
		return nil
	}
	return []omission{{
		file: d.displayName(name),
		what: d.displayName(name) + ": the link leads nowhere, so Ansible reads no variables from it",
		fix:  "restore what it points to, or remove the link",
	}}
}

func (d Dir) displayName(name string) string { return path.Join(d.Name, name) }

func (d Dir) pathError(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", d.displayName(name), err)
}

func (d Dir) load(name string, depth int) (Loaded, error) {
	info, err := fs.Stat(d.FS, name)
	extension := path.Ext(name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && slices.Contains(varsExtensions(), extension):
		return Loaded{omissions: d.danglingLink(name)}, nil
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return Loaded{}, d.pathError(name, err)
	case info.IsDir() && (depth == 0 || extension == ""):
		return d.loadDirectory(name, depth)
	case info.Mode().IsRegular() && (depth == 0 || slices.Contains(varsExtensions(), extension)):
		return d.loadFile(name)
	}
	return Loaded{}, nil
}

func (d Dir) loadDirectory(name string, depth int) (Loaded, error) {
	if depth > maxDirectoryDepth {
		return Loaded{}, errTooDeep(d.displayName(name))
	}
	entries, err := fs.ReadDir(d.FS, name)
	if err != nil {
		return Loaded{}, d.pathError(name, err)
	}
	var all Loaded
	var failures []error
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") || strings.HasSuffix(entry.Name(), "~") {
			continue
		}
		loaded, err := d.load(path.Join(name, entry.Name()), depth+1)
		if errors.Is(err, errLinkLoop) {
			return Loaded{}, err
		}
		all.add(loaded)
		failures = append(failures, err)
	}
	return all, errors.Join(failures...)
}

func (d Dir) loadFile(name string) (Loaded, error) {
	f, err := d.read(name)
	if errors.Is(err, ErrEncryptedFile) {
		return Loaded{Encrypted: []string{d.displayName(name)}}, nil
	}
	if err != nil {
		return Loaded{}, err
	}
	vars, warnings, err := f.parseVars(d.Source)
	return Loaded{Vars: vars, Warnings: warnings}, err
}

func (d Dir) read(name string) (*file, error) {
	r, err := d.FS.Open(name)
	if err != nil {
		return nil, d.pathError(name, err)
	}
	defer r.Close()
	return readFile(d.displayName(name), r, d.keys)
}

const maxDirectoryDepth = 16

var errLinkLoop = fmt.Errorf("directories are nested more than %d deep; look for a link to a parent", maxDirectoryDepth)

func errTooDeep(name string) error { return fmt.Errorf("%s: %w", name, errLinkLoop) }
