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

	"github.com/spraycan/spraycan/internal/vault"
)

var (
	// ignoredName joins what Ansible skips in an inventory directory by default and under kubespray's ansible.cfg.
	ignoredName = regexp.MustCompile(`^\.|^(host_vars|group_vars|vars_plugins)$|artifacts|credentials|` +
		`(~|\.(orig|bak|cfg|retry|pyc|pyo|creds|gpg|swp|rpm|md|txt|rst))$`)
	// kubernetesObject matches files such as the patches of kubespray's sample, in which Ansible finds no host.
	kubernetesObject = regexp.MustCompile(`(?m)^apiVersion: `)
	inventoryLike    = regexp.MustCompile(`(?m)^\s*(\[[^\]\s]+\]\s*$|"?(hosts|children)"?:|all:\s*$)`)

	errTOML = errors.New("spraycan does not read TOML inventories; convert it with `ansible-inventory --list --yaml --export`")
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
			err = inv.loadDirectory(path)
		default:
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
	dir := Dir{FS: os.DirFS(filepath.Dir(path)), Name: filepath.Dir(path)}
	content, err := dir.read(filepath.Base(path))
	if mayBeStray && kubernetesObject.MatchString(content) {
		return nil
	}
	var parse parser
	if err == nil {
		parse, err = chooseParser(path, content)
	}
	if err == nil {
		if (filepath.Ext(path) == ".ini" || hasINISection(content)) && startsWithMark(path) {
			inv.Warnings = append(inv.Warnings, path+": Ansible cannot read an INI file that starts with a byte order mark; save it without one")
		}
		return parse(inv, path, content)
	}
	if !mayBeStray || errors.Is(err, errDynamic) || errors.Is(err, fs.ErrPermission) || inventoryLike.MatchString(content) ||
		errors.Is(err, errTOML) {
		return err
	}
	inv.Warnings = append(inv.Warnings, fmt.Sprintf("skipped a file that cannot be read as an inventory: %v", err))
	return nil
}

func hasINISection(content string) bool {
	lines := strings.FieldsFunc(content, func(r rune) bool { return r == '\n' || r == '\r' })
	return slices.ContainsFunc(lines, iniSection.MatchString)
}

func startsWithMark(path string) bool {
	data, _ := os.ReadFile(path) // It was read a moment ago.
	return strings.HasPrefix(string(data), "\ufeff") || strings.HasPrefix(string(data), "\xff\xfe")
}

type parser func(inv *Inventory, file, content string) error

// chooseParser tries the formats in Ansible's order, on an inventory that it throws away.
func chooseParser(path, content string) (parser, error) {
	extension := filepath.Ext(path)
	if info, err := os.Stat(path); err == nil && info.Mode()&0o111 != 0 && strings.HasPrefix(content, "#!") {
		return nil, fmt.Errorf("%s: %w", path, errDynamic)
	}
	if strings.HasPrefix(content, "$ANSIBLE_VAULT") {
		return nil, fmt.Errorf("%s: %w; keep hosts and groups in a plain file", path, ErrEncryptedFile)
	}
	if extension == ".toml" {
		return nil, fmt.Errorf("%s: %w", path, errTOML)
	}
	var yamlErr error
	if slices.Contains(varsExtensions(), extension) {
		if yamlErr = newInventory().parseYAML(path, content); yamlErr == nil {
			return (*Inventory).parseYAML, nil
		}
	}
	hasSection := hasINISection(content)
	if errors.Is(yamlErr, errDynamic) || yamlErr != nil && !hasSection && (extension != "" || inventoryLike.MatchString(content)) {
		return nil, yamlErr
	}
	if extension == ".ini" || hasSection {
		// No trial, as its sections may name groups that an earlier source defines.
		return (*Inventory).parseINI, nil
	}
	return (*Inventory).parseINI, newInventory().parseINI(path, content)
}
