package ansible

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/secret/vault"
)

var (
	// ignoredName joins what Ansible skips in an inventory directory by default and under kubespray's ansible.cfg.
	ignoredName = regexp.MustCompile(`^\.|^(host_vars|group_vars|vars_plugins)$|artifacts|credentials|` +
		`(~|\.(orig|bak|cfg|retry|pyc|pyo|creds|gpg|swp|rpm|md|txt|rst))$`)
	// kubernetesObject matches files such as the patches of kubespray's sample, in which Ansible finds no host.
	kubernetesObject = regexp.MustCompile(`(?m)^apiVersion: `)
	inventoryLike    = regexp.MustCompile(`(?m)^[\s\x{feff}]*(\[[^\]\s]+\]\s*$|"?(hosts|children)"?:|all:\s*$)`)
)

// LoadInventory reads files and directories as Ansible does when given each with -i,
// except that it also reads a directory's .ini files. No paths give an empty inventory.
func LoadInventory(keys *vault.Keyring, paths ...string) (*Inventory, error) {
	inv := newInventory()
	inv.keys = keys
	var failures []error
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			err = fmt.Errorf("the inventory %s does not exist", path)
		case err != nil:
		case info.IsDir():
			inv.roots = append(inv.roots, path)
			err = inv.loadDirectory(path)
		default:
			inv.roots = append(inv.roots, filepath.Dir(path))
			inv.Sources = append(inv.Sources, path)
			err = inv.loadFile(path, false)
		}
		failures = append(failures, err)
	}
	if err := errors.Join(failures...); err != nil {
		return nil, err
	}
	inv.reconcile()
	return inv, nil
}

// loadDirectory makes each .ini file a source of its own, as Ansible skips those in a directory.
func (inv *Inventory) loadDirectory(dir string) error {
	files, err := inventoryFiles(dir, 0)
	if err != nil {
		return err
	}
	var failures []error
	var others []string
	hasOwnINI := false
	for _, file := range files {
		if filepath.Ext(file) != ".ini" {
			others = append(others, file)
			continue
		}
		inv.Sources = append(inv.Sources, file)
		hasOwnINI = hasOwnINI || filepath.Dir(file) == filepath.Clean(dir)
		failures = append(failures, inv.loadFile(file, false))
	}
	if len(others) > 0 || !hasOwnINI {
		inv.Sources = append(inv.Sources, dir)
	}
	for _, file := range others {
		failures = append(failures, inv.loadFile(file, true))
	}
	return errors.Join(failures...)
}

func inventoryFiles(dir string, depth int) ([]string, error) {
	if depth > maxDirectoryDepth {
		return nil, errTooDeep(dir)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		if ignoredName.MatchString(entry.Name()) {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		if info, err := os.Stat(path); err != nil || info.Mode().IsRegular() {
			files = append(files, path)
		} else if info.IsDir() {
			nested, err := inventoryFiles(path, depth+1)
			if err != nil {
				return nil, err
			}
			files = append(files, nested...)
		}
	}
	return files, nil
}

// loadFile reads one file. Ansible only warns of a file that it cannot parse. That is
// right for a stray one in a directory, but a broken inventory would lose hosts.
func (inv *Inventory) loadFile(path string, mayBeStray bool) error {
	dir := Dir{FS: os.DirFS(filepath.Dir(path)), Name: filepath.Dir(path), keys: inv.keys}
	f, err := dir.read(filepath.Base(path))
	switch {
	case errors.Is(err, ErrEncryptedFile):
		inv.encrypted = append(inv.encrypted, path)
		return nil
	case mayBeStray && errors.Is(err, fs.ErrNotExist):
		inv.skip(path, err)
		return nil
	case mayBeStray && !namedAsInventory(path) && err != nil && !errors.Is(err, fs.ErrPermission):
		inv.skip(path, err)
		return nil
	case err != nil:
		return err
	case mayBeStray && kubernetesObject.MatchString(f.content):
		return nil
	}
	parse, err := chooseParser(f)
	if err == nil {
		return parse(inv, f)
	}
	if !mayBeStray || errors.Is(err, errDynamic) || inventoryLike.MatchString(f.content) {
		return err
	}
	inv.skip(path, err)
	return nil
}

func namedAsInventory(path string) bool {
	return slices.Contains(append(varsExtensions(), ".toml"), filepath.Ext(path))
}

// skip passes over a file of a directory that is no inventory. By its name it may be meant as one.
func (inv *Inventory) skip(path string, cause error) {
	what := fmt.Sprintf("skipped a file that cannot be read as an inventory: %v", cause)
	if !namedAsInventory(path) {
		inv.Warnings = append(inv.Warnings, what)
		return
	}
	inv.omissions = append(inv.omissions, omission{
		file: path, what: what,
		fix: "correct the file if it lists hosts, or else move it out of the inventory's directory",
	})
}

func hasINISection(content string) bool {
	lines := strings.Split(lineBreaks.Replace(strings.TrimPrefix(content, byteOrderMark)), "\n")
	return slices.ContainsFunc(lines, iniSection.MatchString)
}

type parser func(inv *Inventory, f *file) error

// chooseParser tries the formats in Ansible's order, on an inventory that it throws away.
func chooseParser(f *file) (parser, error) {
	extension := filepath.Ext(f.name)
	if info, err := os.Stat(f.name); err == nil && info.Mode()&0o111 != 0 && strings.HasPrefix(f.content, "#!") {
		return nil, fmt.Errorf("%s: %w", f.name, errDynamic)
	}
	if extension == ".toml" {
		return chooseTOMLParser(f)
	}
	var yamlErr error
	if slices.Contains(varsExtensions(), extension) {
		yamlErr = newInventory().parseYAML(f)
		if yamlErr == nil {
			return (*Inventory).parseYAML, nil
		}
	}
	hasSection := hasINISection(f.content)
	meantAsYAML := !hasSection && (extension != "" || inventoryLike.MatchString(f.content))
	if errors.Is(yamlErr, errDynamic) || yamlErr != nil && meantAsYAML {
		return nil, yamlErr
	}
	if extension == ".ini" || hasSection {
		// No trial, as its sections may name groups that an earlier source defines.
		return (*Inventory).parseINI, nil
	}
	return (*Inventory).parseINI, newInventory().parseINI(f)
}
