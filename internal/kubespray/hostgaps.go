package kubespray

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/manifests"
)

// hostGap is a setting of any host that no bundle can serve.
type hostGap struct {
	when string
	// inDoubt makes it a gap also where only Ansible can evaluate the condition.
	inDoubt bool
	gap     gap.Gap
}

// flatcarSigns are Flatcar's facts, and what kubespray's manual has its users set. No host is contacted.
const flatcarSigns = "'Flatcar' in ansible_distribution | default('') or 'Flatcar' in ansible_os_family | default('')" +
	" or ansible_python_interpreter | default('') == '/opt/bin/python'" +
	" or ansible_distribution is undefined and bin_dir | default('') == '/opt/bin'"

func hostGaps(node manifests.Node) []hostGap {
	upgradesUnsurveyed := fmt.Sprintf("%t and system_upgrade | default(false)", len(node.Surveyed) == 0)
	return []hostGap{
		{upgradesUnsurveyed, true, gap.Gap{
			ID: "system-upgrade",
			What: "system_upgrade is on, but the spec has no survey of each kind of node, so the bundle holds only " +
				"the packages that kubespray installs, and the rest of each system would not be upgraded",
			Fix: "run `spraycan survey` on the site and list its file under survey, or set system_upgrade to false",
		}},
		{flatcarSigns, false, gap.Gap{
			ID: "flatcar-python",
			What: "a host looks like Flatcar, where kubespray downloads PyPy from downloads.python.org and PyYAML " +
				"from PyPI, and no variable points that at the site",
			Fix: "give those hosts /opt/bin/python with PyYAML and the file /opt/bin/.bootstrapped, then waive this",
		}},
	}
}

func (c *collector) addHostGaps() {
	for _, row := range hostGaps(c.Node) {
		on, err := c.Holds(row.when)
		if on || err != nil && row.inDoubt {
			c.gaps.Add(row.gap)
		}
	}
}

// addPackageGaps notes a target for which kubespray installs OS packages, and none are planned.
func (c *collector) addPackageGaps() {
	if c.Node.OS != "" && c.machine.listed || !c.listsPackages() {
		return
	}
	if c.machine.listed || !slices.ContainsFunc(c.cluster.nodes, hasOS) {
		c.treeGaps.Add(gap.Gap{
			ID:   "os-packages",
			What: "an entry of nodes has no os, so the bundle lacks the OS packages that kubespray installs there",
			Fix:  "give each entry of nodes an os, such as `nodes: [{os: ubuntu-24.04, arch: amd64}]`",
		})
		return
	}
	system := c.machine.describe()
	c.gaps.Add(gap.Gap{
		ID: "os-packages:" + system,
		What: fmt.Sprintf("the inventory says that a host is %s, which matches no entry of nodes, "+
			"so the bundle lacks its OS packages", system),
		Fix: "add an entry with that os and arch to the spec's nodes",
	})
}

// describe names a machine by its facts, such as "ubuntu-24.04/arm64".
func (m *machine) describe() string {
	name := m.fact("distribution", "os_family")
	version := m.fact("distribution_version", "distribution_major_version", "distribution_release")
	return strings.Trim(name+"-"+version, "-") + "/" + m.node.Arch
}
