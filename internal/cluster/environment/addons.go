package environment

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/cluster/workdir"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/text"
)

const (
	valuesDir    = "values"
	valuesSuffix = ".yaml"
	// MaxValues is the size of the largest file of an addon's values.
	MaxValues = 4 << 20
)

// Addons is what an environment asks of a bundle's addons.
type Addons struct {
	// Chosen names those that the cluster gets. Nil stands for all.
	Chosen []string `json:"chosen,omitzero"`
	// Salt goes into the cluster's digests of the values, so that no password can be guessed from one.
	Salt string `json:"salt,omitempty"`
}

func isValues(name string) bool {
	return path.Dir(name) == valuesDir && strings.HasSuffix(name, valuesSuffix)
}

// AddonValues returns each addon's file of values. An empty one says that they were taken away on purpose.
func (e *Environment) AddonValues() (map[string][]byte, error) {
	dir, err := e.openDir()
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	entries, err := fs.ReadDir(dir.FS(), valuesDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the addon values of %s cannot be read: %w", e.Name, err)
	}
	files := map[string][]byte{}
	for _, entry := range entries {
		name := path.Join(valuesDir, entry.Name())
		if !isValues(name) {
			continue
		}
		files[strings.TrimSuffix(entry.Name(), valuesSuffix)], err = readValues(dir, name)
		if err != nil {
			return nil, fmt.Errorf("%s cannot be read: %w", text.Printable(e.Path(name)), err)
		}
	}
	return files, nil
}

func readValues(dir *os.Root, name string) ([]byte, error) {
	file, err := workdir.OpenRegular(dir, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return text.Read(file, MaxValues)
}

// WriteAddonValues replaces the values of some addons. The caller holds the lock, and saves the environment.
func (e *Environment) WriteAddonValues(files map[string][]byte) error {
	for addon, content := range files {
		e.Addons.Salt = cmp.Or(e.Addons.Salt, rand.Text())
		if err := os.MkdirAll(e.Path(valuesDir), 0o700); err != nil {
			return err
		}
		if err := fileio.WriteFileAtomic(e.Path(valuesDir, addon+valuesSuffix), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (e *Environment) printAddons(table io.Writer) {
	if chosen := e.Addons.Chosen; chosen != nil {
		fmt.Fprintf(table, "addons\t%s\n", text.Printable(cmp.Or(strings.Join(chosen, ", "), "none")))
	}
	files, _ := e.AddonValues() // Operators cannot read root's.
	maps.DeleteFunc(files, func(_ string, content []byte) bool { return len(content) == 0 })
	if len(files) > 0 {
		fmt.Fprintf(table, "addon values\t%s\n", text.Printable(strings.Join(slices.Sorted(maps.Keys(files)), ", ")))
	}
}
