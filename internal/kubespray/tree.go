// Package kubespray works out what a kubespray tree needs for an inventory, by
// evaluating the tree's own variables.
//
// [Open] a tree and get a [Cluster] from it. [Cluster.Plan] lists files and
// images, [Cluster.Packages] lists OS packages, and [Each] evaluates anything
// else for every host. The tree's defaults and vars are enough, and its version
// number is never read. Nothing here is safe for concurrent use.
package kubespray

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/sorted"
)

// Tree is a kubespray release or a fork of one.
type Tree struct {
	dir    ansible.Dir
	loaded map[string]ansible.Vars
	// defaults and vars belong to the roles of the play that downloads.
	defaults, vars ansible.Vars
	groups         groupNames
	// derivesCluster is set where the playbooks work out the cluster's group from its parts.
	derivesCluster bool
	rules          []rule
	// mentions reads the tasks and templates, once.
	mentions       func() []mention
	rolesByDefault func() (map[string]string, error)
}

// groupNames are the groups as a tree spells them.
type groupNames struct{ cluster, controlPlane, node, routeReflector string }

const etcdGroup = "etcd"

func modernGroups() groupNames {
	return groupNames{ClusterGroup, ControlPlaneGroup, NodeGroup, "calico_rr"}
}

func hyphenatedGroups() groupNames {
	return groupNames{"k8s-cluster", "kube-master", "kube-node", "calico-rr"}
}

// Open reads the variables of the tree whose root holds the roles directory.
func Open(fsys fs.FS) (*Tree, error) {
	t := &Tree{
		dir:    ansible.Dir{FS: fsys, Source: ansible.FromRole},
		loaded: map[string]ansible.Vars{}, defaults: ansible.Vars{}, vars: ansible.Vars{},
	}
	for _, role := range t.playRoles() {
		defaults, vars, err := t.role(role)
		if err != nil {
			return nil, err
		}
		maps.Copy(t.defaults, defaults)
		maps.Copy(t.vars, vars)
	}
	downloads := t.definition("downloads")
	if downloads == nil {
		return nil, errors.New("this is not a kubespray tree: no role defines the variable downloads; " +
			"name the directory that holds roles/ and cluster.yml")
	}
	var err error
	t.rules, err = loadRules()
	if err != nil {
		return nil, err
	}
	t.mentions = sync.OnceValue(func() []mention { return findMentions(fsys, "roles", false) })
	t.rolesByDefault = sync.OnceValues(t.findRolesByDefault)
	t.groups = modernGroups()
	if strings.Contains(jinja.Repr(downloads.Value), "'k8s-cluster'") {
		t.groups = hyphenatedGroups()
	}
	t.derivesCluster = t.groups == modernGroups() && t.playbooksDeriveCluster()
	return t, nil
}

// IsOld reports whether the tree is of the generation whose groups have hyphens, such as kube-master.
func (t *Tree) IsOld() bool { return t.groups == hyphenatedGroups() }

// playRoles returns the roles whose variables the download loop sees; the last one wins.
func (t *Tree) playRoles() []string {
	var roles []string
	engines, _ := fs.ReadDir(t.dir.FS, "roles/container-engine") // A tree may have none.
	for _, engine := range engines {
		roles = append(roles, "container-engine/"+engine.Name())
	}
	return append(roles, "kubespray-defaults", "kubespray_defaults", "adduser", "kubernetes/preinstall", "download")
}

var clusterSection = regexp.MustCompile(`(?m)^\[k8s_cluster`)

// playbooksDeriveCluster asks the playbooks, and in a tree of bare variables the sample inventory.
func (t *Tree) playbooksDeriveCluster() bool {
	if playbook, err := fs.ReadFile(t.dir.FS, "playbooks/boilerplate.yml"); err == nil {
		return t.has("roles/dynamic_groups") || strings.Contains(string(playbook), "k8s_cluster:\n")
	}
	sample, _ := fs.ReadFile(t.dir.FS, "inventory/sample/inventory.ini") // With no sample, the group is derived.
	return !clusterSection.Match(sample)
}

// definition returns the tree's own definition of a variable, or nil.
func (t *Tree) definition(name string) *ansible.Variable {
	if v := t.vars[name]; v != nil {
		return v
	}
	return t.defaults[name]
}

func (t *Tree) has(name string) bool {
	_, err := fs.Stat(t.dir.FS, name)
	return err == nil
}

// role returns a role's defaults and vars, which are empty where the tree lacks it.
func (t *Tree) role(name string) (defaults, vars ansible.Vars, err error) {
	defaults, err = t.load(path.Join("roles", name, "defaults"), t.dir.LoadMain)
	if err != nil {
		return nil, nil, err
	}
	vars, err = t.load(path.Join("roles", name, "vars"), t.dir.LoadMain)
	return defaults, vars, err
}

// load reads a file or directory once.
func (t *Tree) load(name string, read func(string) (ansible.Loaded, error)) (ansible.Vars, error) {
	if vars, ok := t.loaded[name]; ok {
		return vars, nil
	}
	loaded, err := read(name)
	if err == nil && len(loaded.Encrypted) > 0 {
		err = fmt.Errorf("%s: %w", loaded.Encrypted[0], ansible.ErrEncryptedFile)
	}
	if err != nil {
		return nil, fmt.Errorf("kubespray's %w", err)
	}
	t.loaded[name] = loaded.Vars
	return loaded.Vars, nil
}

// playbookDir is where Ansible looks for the playbook's own group_vars and host_vars.
func (t *Tree) playbookDir() ansible.Dir {
	if sub, err := fs.Sub(t.dir.FS, "playbooks"); err == nil && t.has("playbooks/cluster.yml") {
		return ansible.Dir{FS: sub, Name: "playbooks", Source: ansible.FromInventory}
	}
	return ansible.Dir{FS: t.dir.FS, Name: ".", Source: ansible.FromInventory}
}

// VariableNames returns the sorted names in the defaults and vars of all the tree's roles.
func (t *Tree) VariableNames() ([]string, error) {
	var names []string
	err := fs.WalkDir(t.dir.FS, "roles", func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		switch entry.Name() {
		case "defaults", "vars":
			all, err := t.dir.Load(dir)
			if err != nil {
				return err
			}
			names = slices.AppendSeq(names, maps.Keys(all.Vars))
			return fs.SkipDir
		case "tasks", "templates", "files", "molecule":
			return fs.SkipDir
		}
		return nil
	})
	return sorted.Set(names), err
}

// RolesByDefault names, for each default in the tree, a role that has it.
func (t *Tree) RolesByDefault() (map[string]string, error) { return t.rolesByDefault() }

func (t *Tree) findRolesByDefault() (map[string]string, error) {
	roles := map[string]string{}
	err := fs.WalkDir(t.dir.FS, "roles", func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() || entry.Name() != "defaults" {
			return err
		}
		defaults, err := t.load(dir, t.dir.LoadMain)
		for name := range defaults {
			roles[name] = strings.TrimPrefix(path.Dir(dir), "roles/")
		}
		return err
	})
	return roles, err
}
