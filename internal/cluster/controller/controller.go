// Package controller sets up, inside the gap, what runs Ansible: a bundle's Python, a virtualenv
// of its wheels, and its Galaxy roles and collections. Start with [Prepare].
//
// Nothing here uses the network. Each piece is made when it is first needed, and is shared by all
// bundles that have the same content for it.
package controller

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/bundle"
	"github.com/spraycan/spraycan/internal/store"
	"github.com/spraycan/spraycan/internal/ui"
)

// Tools are the directories that Prepare made for a bundle. All are absolute.
type Tools struct {
	// Bin holds the virtualenv's programs. It is empty for a bundle without a controller, whose
	// Ansible comes from PATH.
	Bin string
	// Roles and Collections are empty where the bundle has none.
	Roles, Collections string
}

// Prepare makes what a bundle needs in dir, unless it is there. Any number of processes may call
// it at once, and one that is killed leaves nothing that a later call would use. Log may be nil.
func Prepare(
	ctx context.Context, manifest *bundle.Manifest, blobs *store.Store, dir string, log *ui.Log,
) (*Tools, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	c := &toolCache{manifest: manifest, blobs: blobs, dir: dir, log: log}
	var tools Tools
	if manifest.Lock.Python != "" {
		virtualenv, err := c.virtualenv(ctx)
		if err != nil {
			return nil, err
		}
		tools.Bin = filepath.Join(virtualenv, "bin")
	}
	tools.Roles, err = c.roles(ctx)
	if err != nil {
		return nil, err
	}
	tools.Collections, err = c.collections(ctx)
	if err != nil {
		return nil, err
	}
	return &tools, nil
}

// LookPath finds a program in the virtualenv, and else on PATH.
func (t *Tools) LookPath(program string) (string, error) {
	if t.Bin != "" && !strings.Contains(program, "/") {
		if path, err := exec.LookPath(filepath.Join(t.Bin, program)); err == nil {
			return path, nil
		}
	}
	return exec.LookPath(program)
}

// Environ returns base, an environment like os.Environ, changed so that Ansible finds the tools
// when it runs in workDir. What ANSIBLE_CONFIG or workDir's ansible.cfg finds stays reachable.
func (t *Tools) Environ(base []string, workDir string) ([]string, error) {
	env := t.withVirtualenv(base)
	if t.Roles == "" && t.Collections == "" {
		return env, nil
	}
	roles, collections, err := searchPaths(env, workDir)
	if err != nil {
		return nil, err
	}
	if t.Roles != "" {
		// A role from Galaxy must not stand in for one of kubespray's, nor a stray one for the bundle's.
		env.set(rolesVariable, joinPaths(roles.configured, t.Roles, roles.fallback))
	}
	if t.Collections != "" {
		env.set(collectionsVariable, joinPaths(t.Collections, collections.configured, collections.fallback))
	}
	return env, nil
}

func (t *Tools) withVirtualenv(base []string) environment {
	env := environment(slices.Clone(base))
	if t.Bin != "" {
		// Either would put other code in the place of the bundle's.
		env.unset("PYTHONHOME")
		env.unset("PYTHONPATH")
		env.set("VIRTUAL_ENV", filepath.Dir(t.Bin))
		env.set("PATH", joinPaths(t.Bin, env.get("PATH")))
	}
	return env
}

func joinPaths(paths ...string) string {
	paths = slices.DeleteFunc(paths, func(path string) bool { return path == "" })
	return strings.Join(paths, string(os.PathListSeparator))
}

// environment is a list of "name=value", of which the last with a name counts.
type environment []string

func (e *environment) get(name string) string {
	for _, entry := range slices.Backward(*e) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

func (e *environment) unset(name string) {
	*e = slices.DeleteFunc(*e, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
}

func (e *environment) set(name, value string) {
	e.unset(name)
	*e = append(*e, name+"="+value)
}
