package addon

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/spraycan/spraycan/addons"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/need"
)

// The tag keeps real Ansible to the tasks that reach no host. The facts come from its cache.
func TestEachKindOfNodeGetsItsPackages(t *testing.T) {
	dir := t.TempDir()
	write := func(name, content string) string {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		return filepath.Join(dir, name)
	}
	playbook, err := writePackagesPlaybook(dir)
	require.NoError(t, err)
	vars, err := yaml.Marshal(packageVariables(&addons.Addon{Nodes: []addons.Nodes{
		{OS: "ubuntu-24.04", Arch: "arm64", Packages: []manifests.Package{{Name: "nfs-common"}}},
		{OS: "rocky-9", Arch: "amd64", Packages: []manifests.Package{{Name: "nfs-utils"}, {Name: "{{ text }}"}}},
	}}))
	require.NoError(t, err)
	for host, system := range map[string]string{"u": "Ubuntu 24.04 24 aarch64", "r": "Rocky 9.4 9 x86_64", "d": "Debian 12.5 12 x86_64"} {
		facts := strings.Fields(system)
		write(host, fmt.Sprintf(`{"ansible_distribution": %q, "ansible_distribution_version": %q,
			"ansible_distribution_major_version": %q, "ansible_architecture": %q}`, facts[0], facts[1], facts[2], facts[3]))
	}
	command := exec.Command(need.Tool(t, "ansible-playbook"), "-v", "--tags=choose", playbook,
		"-i", write("hosts.ini", "[k8s_cluster]\nu\nr\nd\n"), "-e", "@"+write("vars.yml", string(vars)))
	command.Env = append(os.Environ(), "ANSIBLE_SSH_EXECUTABLE=false", "ANSIBLE_HOME="+dir, "LC_ALL=C.UTF-8",
		"ANSIBLE_GATHERING=explicit", "ANSIBLE_CACHE_PLUGIN=jsonfile", "ANSIBLE_CACHE_PLUGIN_CONNECTION="+dir)
	out, _ := command.CombinedOutput()
	assert.Contains(t, string(out), `ok: [u] => {"ansible_facts": {"spraycan_own_packages": ["nfs-common"]}`)
	assert.Contains(t, string(out), `ok: [r] => {"ansible_facts": {"spraycan_own_packages": ["nfs-utils", "{{ text }}"]}`)
	assert.Contains(t, string(out), "this node is Debian-12.5/x86_64, and the addon has packages only for Ubuntu-24.04/aarch64, Rocky-9/x86_64")
}
