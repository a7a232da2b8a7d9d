package kubespray

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/internal/kubespray/jinja"
)

// AdHocInventories returns two inventories that give any Ansible command what kubespray's playbooks
// arrange for themselves. bastion goes before the user's inventories, whose own variables then win,
// and is nil without such a host. groups goes after them, and derives groups from theirs.
func (c *Cluster) AdHocInventories() (bastion, groups []byte, err error) {
	groups, err = yaml.Marshal(struct {
		Plugin string
		Groups map[string]string
	}{"constructed", c.tree.derivedGroups()})

	const variable = "ansible_ssh_common_args"
	jump := c.tree.definition(variable)
	if jump == nil || !c.FirstTarget().surelyHolds("'bastion' in groups['all']") {
		return nil, groups, err
	}
	type group struct{ Vars map[string]string }
	bastion, bastionErr := yaml.Marshal(map[string]group{"all": {map[string]string{variable: jinja.Str(jump.Value)}}})
	return bastion, groups, errors.Join(err, bastionErr)
}

// derivedGroups returns, for each group that the playbooks fill, the condition for a host to be in it.
func (t *Tree) derivedGroups() map[string]string {
	if t.IsOld() {
		return map[string]string{}
	}
	inAny := func(groups ...string) string {
		return fmt.Sprintf("group_names | intersect(['%s']) | length > 0", strings.Join(groups, "', '"))
	}
	old := hyphenatedGroups()
	parts := []string{old.cluster}
	if t.derivesCluster {
		parts = append(parts, t.groups.controlPlane, t.groups.node, t.groups.routeReflector)
		parts = append(parts, old.controlPlane, old.node, old.routeReflector)
	}
	return map[string]string{
		t.groups.controlPlane:   inAny(old.controlPlane),
		t.groups.node:           inAny(old.node),
		t.groups.routeReflector: inAny(old.routeReflector),
		t.groups.cluster:        inAny(parts...),
	}
}
