package controller

import (
	"cmp"

	"github.com/spraycan/spraycan/internal/kubespray/ansible/ansiblecfg"
)

const (
	rolesVariable       = "ANSIBLE_ROLES_PATH"
	collectionsVariable = "ANSIBLE_COLLECTIONS_PATH"
)

// searchPath is where Ansible looks by its configuration, or else by its defaults.
type searchPath struct{ configured, fallback string }

// searchPaths returns where Ansible would look without the bundle. Setting a variable hides that.
func searchPaths(env environment, workDir string) (roles, collections searchPath, err error) {
	config, err := ansiblecfg.Load(env.get, workDir)
	if err != nil {
		return roles, collections, err
	}
	roles.configured = joinPaths(config.Paths("defaults", "roles_path"), env.get(rolesVariable))
	collections.configured = cmp.Or(env.get(collectionsVariable), config.Paths("defaults", "collections_path"))
	home := cmp.Or(env.get("ANSIBLE_HOME"), "~/.ansible")
	if roles.configured == "" {
		roles.fallback = home + "/roles:/usr/share/ansible/roles:/etc/ansible/roles"
	}
	if collections.configured == "" {
		collections.fallback = home + "/collections:/usr/share/ansible/collections"
	}
	return roles, collections, nil
}
