package kubespray

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/sorted"
)

var versionVariable = regexp.MustCompile(`_(version|tag)$`)

// IsVersion reports whether a variable picks the version of something.
func IsVersion(name string) bool { return versionVariable.MatchString(name) }

// noteOverruledVersions says which versions of the inventory lose to an extra variable.
func (c *Cluster) noteOverruledVersions(inv *ansible.Inventory, pattern string, extra ansible.Vars) error {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(extra)), func(name string) bool { return !IsVersion(name) })
	if len(names) == 0 {
		return nil
	}
	without, err := ansible.NewPlay(inv, pattern, c.tree.playbookDir(), nil)
	if err != nil {
		return err
	}
	var lines []string
	seen := map[*ansible.Variable]bool{}
	for _, host := range c.play.Hosts {
		inventory := without.Scope(host, ansible.Context{})
		for _, name := range names {
			loser := inventory.Definition(name)
			if loser == nil || seen[loser] {
				continue
			}
			seen[loser] = true
			target := c.Targets(host)[0]
			won := target.displayValue(extra[name])
			if lost := target.displayValue(loser); lost != won {
				lines = append(lines, fmt.Sprintf("%s is %s, from the spec's vars or -e, which win over %s in %s",
					name, won, lost, loser.Position()))
			}
		}
	}
	c.warnings = append(c.warnings, sorted.Set(lines)...)
	return nil
}

// displayValue returns a definition's value for a message.
func (t *Target) displayValue(v *ansible.Variable) string {
	value, err := t.Render(v.Value)
	if err != nil {
		return "a value that only Ansible can compute"
	}
	return t.Mask(jinja.Str(value))
}
