package mirror

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/internal/secret/localtree"
)

var (
	runByAnsible = []string{"roles", "playbooks", "library", "plugins", "*_plugins", "module_utils", "collections"}
	alsoUsed     = []string{
		"extra_playbooks", "meta", "ansible.cfg", "galaxy.yml", "requirements*.txt", "LICENSE", ".gitmodules",
	}
	// besideDeployment is what a published release brings too. In a checkout, people keep their own files there.
	besideDeployment = []string{"contrib", "docs", "scripts", "README.md"}

	submodulePath = regexp.MustCompile(`(?m)^\s*path\s*=\s*(.*\S)`)
)

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

// belongsInRelease accepts what travels of a tree that somebody has published.
func (m *Mirror) belongsInRelease(source fs.FS, name string, entry fs.DirEntry) bool {
	isTop := path.Dir(name) == "."
	if isTop && !isUsedAtTop(source, name) && !matchesAny(besideDeployment, name) {
		if entry.IsDir() && !matchesAny([]string{".*", "inventory", "logo", "test*"}, name) && m.isRemoteSource() {
			m.client.Log.Printf("%s/ in kubespray's tree is no part of kubespray, and is left out", name)
		}
		return false
	}
	if localtree.IsStrayName(entry.Name()) {
		return false
	}
	if entry.IsDir() {
		_, notVirtualenv := fs.Stat(source, path.Join(name, "pyvenv.cfg"))
		return notVirtualenv != nil
	}
	if entry.Type().IsRegular() && localtree.IsKeyFile(source, name) {
		if m.isRemoteSource() {
			m.client.Log.Printf("%s in kubespray's tree is a private key, and is left out", name)
		}
		return false
	}
	return true
}

// chooseFromRelease returns what travels of a clone of a remote repository, unless that holds a signing key.
func (m *Mirror) chooseFromRelease(dir string) (fileio.TarFilter, error) {
	// The filter logs what it leaves out, so it is asked only once for each name.
	answers := map[string]bool{}
	keep := func(source fs.FS, name string, entry fs.DirEntry) bool {
		if _, asked := answers[name]; !asked {
			answers[name] = m.belongsInRelease(source, name, entry)
		}
		return answers[name]
	}
	return keep, localtree.RefuseSigningKey(sourceSubject, dir, keep)
}

func isUsedAtTop(source fs.FS, name string) bool {
	return matchesAny(runByAnsible, name) || matchesAny(alsoUsed, name) || isPlaybook(source, name)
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
			holes = append(holes, fmt.Errorf("the submodule %s is not checked out; "+
				"point kubespray.source at a clone made with --recurse-submodules", match[1]))
		}
	}
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type()&fs.ModeSymlink != 0 && isHole(name) {
			holes = append(holes, fmt.Errorf("%s is a link to something that the bundle would not hold; "+
				"replace it with a copy", name))
		}
		return err
	})
	return errors.Join(err, fault.Usage.Wrap(errors.Join(holes...)))
}
