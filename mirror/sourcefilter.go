package mirror

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/manifests"
)

// People work inside their kubespray checkout, so it collects inventories and credentials. Of its top
// level only the playbooks and what is named here travel.
var (
	runByAnsible  = []string{"roles", "playbooks", "library", "plugins", "*_plugins", "module_utils", "collections"}
	alsoCarried   = []string{"extra_playbooks", "meta", "contrib", "docs", "scripts", "ansible.cfg", "galaxy.yml", "requirements*.txt", "LICENSE", "README.md", ".gitmodules"}
	strayAnywhere = []string{"credentials", "admin.conf", "*.creds", "*.tfstate", "*.tfstate.*", ".terraform", ".netrc", "__pycache__", "*.retry", ".DS_Store", "._*"}

	privateKey    = regexp.MustCompile(`^\s*-----BEGIN [A-Z ]*PRIVATE KEY`)
	submodulePath = regexp.MustCompile(`(?m)^\s*path\s*=\s*(.*\S)`)
)

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

func (m *Mirror) belongsInSource(source fs.FS, name string, entry fs.DirEntry) bool {
	if matchesAny(strayAnywhere, entry.Name()) || m.isOwn(entry) {
		return false
	}
	if path.Dir(name) == "." && !matchesAny(runByAnsible, name) && !matchesAny(alsoCarried, name) && !isPlaybook(source, name) {
		if entry.IsDir() && !matchesAny([]string{".*", "inventory", "logo", "test*"}, name) {
			m.client.Log.Printf("%s/ in kubespray's tree is no part of kubespray, and is left out", name)
		}
		return false
	}
	if entry.IsDir() {
		_, notVirtualenv := fs.Stat(source, path.Join(name, "pyvenv.cfg"))
		return notVirtualenv != nil
	}
	if entry.Type().IsRegular() && isPrivateKey(source, name) {
		m.client.Log.Warnf("%s in kubespray's tree is a private key, and is left out", name)
		return false
	}
	return true
}

// isPlaybook tells a playbook, which is a list, from an inventory or a vars file.
func isPlaybook(source fs.FS, name string) bool {
	if !matchesAny([]string{"*.yml", "*.yaml"}, name) {
		return false
	}
	var plays []yaml.Node
	data, err := fs.ReadFile(source, name)
	return err == nil && yaml.Unmarshal(data, &plays) == nil && len(plays) > 0
}

// isOwn reports whether entry is the spec, the cache, or one of the inventories.
func (m *Mirror) isOwn(entry fs.DirEntry) bool {
	info, err := entry.Info()
	return err == nil && slices.ContainsFunc(m.ownFiles(), func(own fs.FileInfo) bool { return os.SameFile(info, own) })
}

func statOwnFiles(spec *manifests.Spec, cache string) (files []fs.FileInfo) {
	paths := []string{spec.File, spec.Path(manifests.LockFile), cache}
	for _, inventory := range spec.Inventories {
		inventory = spec.Path(inventory)
		paths = append(paths, inventory)
		if info, err := os.Stat(inventory); err == nil && !info.IsDir() {
			paths = append(paths, filepath.Join(filepath.Dir(inventory), "group_vars"), filepath.Join(filepath.Dir(inventory), "host_vars"))
		}
	}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			files = append(files, info)
		}
	}
	return files
}

// checkWhole refuses an unpacked tree in which Ansible would find a hole: a link to something that
// does not travel, or a submodule that was not checked out.
func checkWhole(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	isHole := func(name string) bool {
		top, _, _ := strings.Cut(name, "/")
		_, err := root.Stat(name)
		return err != nil && matchesAny(runByAnsible, top)
	}
	var holes []error
	submodules, _ := root.ReadFile(".gitmodules") // most trees have none
	for _, match := range submodulePath.FindAllStringSubmatch(string(submodules), -1) {
		if isHole(match[1]) {
			holes = append(holes, fmt.Errorf("the submodule %s is not checked out; point kubespray.source at a clone made with --recurse-submodules", match[1]))
		}
	}
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type()&fs.ModeSymlink != 0 && isHole(name) {
			holes = append(holes, fmt.Errorf("%s is a link to something that the bundle would not hold; replace it with a copy", name))
		}
		return err
	})
	return errors.Join(err, fault.Usage.Wrap(errors.Join(holes...)))
}
