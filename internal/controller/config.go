package controller

import (
	"cmp"
	"path/filepath"
	"strings"
)

const (
	rolesVariable       = "ANSIBLE_ROLES_PATH"
	collectionsVariable = "ANSIBLE_COLLECTIONS_PATH"
)

// searchPath is where Ansible looks by its configuration, or else by its defaults.
type searchPath struct{ configured, fallback string }

// searchPaths returns where Ansible would look without the bundle. Setting a variable hides that.
func searchPaths(env environment, workDir string) (roles, collections searchPath, err error) {
	config, err := LoadConfig(env.get, workDir)
	if err != nil {
		return roles, collections, err
	}
	roles.configured = joinPaths(env.get(rolesVariable), config.paths("roles_path"))
	collections.configured = cmp.Or(env.get(collectionsVariable), config.paths("collections_path"))
	home := cmp.Or(env.get("ANSIBLE_HOME"), "~/.ansible")
	if roles.configured == "" {
		roles.fallback = home + "/roles:/usr/share/ansible/roles:/etc/ansible/roles"
	}
	if collections.configured == "" {
		collections.fallback = home + "/collections:/usr/share/ansible/collections"
	}
	return roles, collections, nil
}

// paths returns a list of [defaults]. In the file its items are relative to the file, whereas in
// a variable they would be relative to the working directory.
func (c *Config) paths(key string) string {
	paths := filepath.SplitList(c.Get("defaults", key))
	for i, path := range paths {
		if path = strings.TrimSpace(path); path != "" && !strings.ContainsAny(path[:1], "/~$") {
			path = filepath.Join(c.dir, path)
		}
		paths[i] = path
	}
	return joinPaths(paths...)
}
