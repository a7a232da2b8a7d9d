package ansible

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/text"
)

// Dir is a directory that holds files of variables.
type Dir struct {
	FS fs.FS
	// Name is how messages spell the directory; it may be empty.
	Name   string
	Source Source
}

// Loaded is what one or more files of variables hold.
type Loaded struct {
	Vars Vars
	// Encrypted names the files that cannot be seen into.
	Encrypted []string
	Warnings  []string
}

func (l *Loaded) add(other Loaded) {
	if l.Vars == nil {
		l.Vars = Vars{}
	}
	maps.Copy(l.Vars, other.Vars)
	l.Encrypted = append(l.Encrypted, other.Encrypted...)
	l.Warnings = append(l.Warnings, other.Warnings...)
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
	for _, extension := range extensions {
		if _, err := fs.Stat(d.FS, name+extension); err == nil {
			found = append(found, name+extension)
		} else if errors.Is(err, fs.ErrPermission) {
			return Loaded{}, d.pathError(name+extension, err)
		}
	}
	if len(found) == 0 {
		return Loaded{}, nil
	}
	loaded, err := d.load(found[0], 0)
	for _, hidden := range found[1:] {
		loaded.Warnings = append(loaded.Warnings,
			fmt.Sprintf("%s: Ansible ignores it because %s exists; merge the two", d.spell(hidden), d.spell(found[0])))
	}
	return loaded, err
}

func (d Dir) spell(name string) string { return path.Join(d.Name, name) }

func (d Dir) pathError(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", d.spell(name), err)
}

func (d Dir) load(name string, depth int) (Loaded, error) {
	info, err := fs.Stat(d.FS, name)
	extension := path.Ext(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Loaded{Warnings: []string{d.spell(name) + ": the link leads nowhere, so Ansible ignores it"}}, nil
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
		return Loaded{}, errTooDeep(d.spell(name))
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
	content, err := d.read(name)
	if err != nil {
		return Loaded{}, err
	}
	vars, warnings, err := ParseVars(d.spell(name), content, d.Source)
	if errors.Is(err, ErrEncryptedFile) {
		return Loaded{Encrypted: []string{d.spell(name)}}, nil
	}
	return Loaded{Vars: vars, Warnings: warnings}, err
}

func (d Dir) read(name string) (string, error) {
	file, err := d.FS.Open(name)
	if err != nil {
		return "", d.pathError(name, err)
	}
	defer file.Close()
	content, err := text.Read(file, maxFileSize)
	if err != nil {
		return "", d.pathError(name, err)
	}
	return string(content), nil
}

const maxDirectoryDepth = 16

var errLinkLoop = fmt.Errorf("directories are nested more than %d deep; look for a link to a parent", maxDirectoryDepth)

func errTooDeep(name string) error { return fmt.Errorf("%s: %w", name, errLinkLoop) }
