package kubespray

import (
	"fmt"
	"io/fs"
	"strings"

	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/versions"
	"github.com/spraycan/spraycan/manifests"
)

// pythonRange holds the Pythons under which the modules of ansible-core 2.since and later run.
type pythonRange struct {
	since int
	// newest is stated only where a later Python is known to fail. release is the last kubespray in the range.
	oldest, newest, release string
}

// pythonRanges begin with the newest Ansible.
var pythonRanges = []pythonRange{
	{since: 20, oldest: "3.9"},
	{since: 18, oldest: "3.8", release: "v2.31"},
	{since: 17, oldest: "3.7", release: "v2.30"},
	{since: 15, oldest: "2.7", release: "v2.28"},
	{since: 0, oldest: "2.7", newest: "3.11"}, // Under Python 3.12, every download over HTTPS fails.
}

// PythonGaps returns a gap for each kind of node whose Python cannot run the Ansible that the tree pins.
// Carrying another Python is no cure: the modules for apt and dnf go back to the distribution's own,
// which alone has the package manager's bindings.
func (t *Tree) PythonGaps(nodes []manifests.Node) gap.List {
	core, pinned := t.ansibleCore()
	if !pinned {
		return nil
	}
	supported := pythonRangeOf(core)
	var gaps gap.List
	for _, node := range nodes {
		python := node.System().Release().Python
		var needs, fix string
		switch {
		case python == "":
			continue
		case versions.Compare(python, supported.oldest) < 0:
			needs = supported.oldest + " or later"
			fix = "move the nodes to a newer release of their OS" + olderKubesprayFor(python)
		case supported.newest != "" && versions.Compare(python, supported.newest) > 0:
			needs = supported.newest + " or earlier"
			fix = "use kubespray v2.24 or later"
		default:
			continue
		}
		gaps.Add(gap.Gap{
			ID: "node-python:" + node.OS,
			What: fmt.Sprintf("%s has Python %s, and this kubespray's ansible-core 2.%d needs %s on a node; "+
				"a second Python does not help, as Ansible installs packages with the system's own",
				node.OS, python, core, needs),
			Fix: fix,
		})
	}
	return gaps
}

func (t *Tree) ansibleCore() (minor int, pinned bool) {
	requirements, _ := fs.ReadFile(t.dir.FS, "requirements.txt") // A tree without them pins nothing.
	for line := range strings.Lines(string(requirements)) {
		requirement, _, _ := strings.Cut(line, "#")
		if minor, pinned := versions.AnsibleCore(strings.TrimSpace(requirement)); pinned {
			return minor, true
		}
	}
	return 0, false
}

func pythonRangeOf(core int) pythonRange {
	for _, r := range pythonRanges {
		if core >= r.since {
			return r
		}
	}
	return pythonRange{}
}

// olderKubesprayFor returns the advice to use the last release that works with a Python, if there is one.
func olderKubesprayFor(python string) string {
	for _, r := range pythonRanges {
		if r.release != "" && versions.Compare(python, r.oldest) >= 0 {
			return ", or use kubespray " + r.release + " or earlier"
		}
	}
	return ""
}
