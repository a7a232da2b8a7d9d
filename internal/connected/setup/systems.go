package setup

import (
	"cmp"
	"fmt"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/internal/sorted"
	"github.com/spraycan/spraycan/manifests"
)

// checkSystem refuses a value of --os for which no packages can be carried, and says how to go on without them.
func checkSystem(system string) error {
	if _, err := platform.NormalizeOS(system); err != nil {
		return fault.Usage.Errorf("nothing was written:\n%w\n"+
			"spraycan carries packages for no other distribution; for such nodes pass --os %s, "+
			"and give them a package mirror inside the gap", err, noSystem)
	}
	return nil
}

// reposExample returns an entry of repos for a node whose system has no default ones, and else "".
func reposExample(node manifests.Node) string {
	system := node.System()
	switch {
	case node.OS == "" || len(node.Repos) > 0 || system.HasDefaultRepos():
		return ""
	case system.Packaging == platform.RPM:
		return `{url: "https://MIRROR/$releasever/BaseOS/$basearch/os", key: RPM-GPG-KEY-FILE}`
	}
	return fmt.Sprintf(`{url: "https://MIRROR/%s", suites: [%s, %[2]s-updates, %[2]s-security], key: KEYRING.gpg}`,
		system.Name, cmp.Or(system.Release().Codename, "CODENAME"))
}

// adviseRepos says what is left to do for each node that needs repos.
func adviseRepos(spec *manifests.Spec) (advice []string) {
	for _, node := range spec.Nodes {
		if reposExample(node) == "" {
			continue
		}
		source := "/etc/apt/sources.list"
		if node.Packaging() == platform.RPM {
			source = "/etc/yum.repos.d"
		}
		advice = append(advice, fmt.Sprintf("%s has no default repositories, so `spraycan lock` will stop; "+
			"fill in its repos in %s, from what %s has on such a node", node.OS, spec.File, source))
	}
	return sorted.Set(advice)
}
