package overrides

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/need"
)

// seenBy runs play.yml of some files with real Ansible, the overrides and kubespray's defaults, and returns each
// text between "<<" and ">>". Its tasks must be of those that connect to no host, such as debug and set_fact.
func seenBy(t *testing.T, in Input, files map[string]string) (seen []string) {
	t.Helper()
	result, err := Generate(in)
	require.NoError(t, err)
	own := fstest.MapFS{"overrides.yml": {Data: result.Vars}}
	for name, content := range files {
		own[name] = &fstest.MapFile{Data: []byte(content)}
	}
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, own))
	defaults, err := fs.Sub(in.Tree, "roles/kubespray_defaults")
	require.NoError(t, err)
	require.NoError(t, os.CopyFS(filepath.Join(dir, "roles/kubespray_defaults"), defaults))
	command := exec.CommandContext(t.Context(), need.Tool(t, "ansible-playbook"),
		"-i", in.Inventories[0], "-e", "@overrides.yml", "play.yml")
	command.Dir = dir
	command.Env = append(os.Environ(), "ANSIBLE_HOME="+t.TempDir(), "LC_ALL=C.UTF-8")
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	for _, match := range regexp.MustCompile(`<<(.*?)>>`).FindAllStringSubmatch(string(output), -1) {
		seen = append(seen, match[1])
	}
	return seen
}

func TestTheClustersDNSNeverForwardsToItself(t *testing.T) {
	t.Parallel()
	hosts := filepath.Join(t.TempDir(), "hosts.ini")
	require.NoError(t, os.WriteFile(hosts, []byte("[kube_control_plane]\na\n[kube_node]\nb\n"+
		"[k8s_cluster:children]\nkube_control_plane\nkube_node\n"), 0o600))
	const show = `- debug: {msg: "<<{{ upstream_dns_servers | join(' ') }}>>"}` + "\n  run_once: true"
	seen := seenBy(t, inputFor(t, release(t, "v2.31.0"), manifests.Lock{}, hosts), map[string]string{
		"roles/kubernetes-apps/ansible/tasks/main.yml": show,
		"roles/kubernetes/preinstall/tasks/main.yml":   show,
		"fleet.yml": `
- set_fact:
    ansible_local: {spraycan: {name_servers: "{{ item[inventory_hostname] }}", pod_name_servers: "{{ item[inventory_hostname] }}"}}
- import_role: {name: kubernetes-apps/ansible}`,
		"play.yml": `
- hosts: all
  gather_facts: false
  roles: [kubespray_defaults, kubernetes-apps/ansible]
  tasks:
    - include_tasks: fleet.yml
      loop:
        - {a: [10.0.0.2], b: [10.0.0.3]}
        - {a: [10.0.0.2], b: []}
        - {a: [], b: []}
        - {a: [169.254.25.10], b: [10.233.0.3]}
    - import_role: {name: kubernetes/preinstall}
    - debug: {msg: "<<{{ configured_nameservers | join(' ') }} {{ disable_host_nameservers }}>>"}
      run_once: true
      loop: ["nameserver 10.233.0.3\nnameserver 10.0.0.2\n", "nameserver 169.254.25.10\n"]
      vars:
        resolvconf_stat: {stat: {exists: true}}
        resolvconf_slurp: {content: "{{ item | b64encode }}"}`,
	})
	assert.Equal(t, []string{
		"",         // The node role has not run.
		"",         // Each node has a name server.
		"10.0.0.2", // One has none.
		closedPort, // None has one.
		closedPort, // They have only the cluster's.
		"",         // The nodes' own resolvers are left alone.
		"10.0.0.2 False", " True",
	}, seen)

	value := overridden(t, inputFor(t, release(t, "v2.31.0"), manifests.Lock{Vars: "upstream_dns_servers: [10.0.0.9]"}))
	assert.Equal(t, "['10.0.0.9']", value("upstream_dns_servers"))
}

func TestTheSiteIsReachedPastAProxy(t *testing.T) {
	t.Parallel()
	// These have the form of v2.30.0's tasks, and of the roles that install a chart.
	const tasks = `
- set_fact: {no_proxy_prepare: "{{ additional_no_proxy }},localhost"}
  delegate_to: localhost
  delegate_facts: true
- set_fact:
    no_proxy: "{{ hostvars.localhost.no_proxy_prepare | select }}"`
	tree := withFiles(t, "v2.30.0", map[string]string{noProxyTasks: tasks})
	in := inputFor(t, tree, manifests.Lock{}, inventory(t, `https_proxy: "http://127.0.0.1:1", kubelet_csr_approver_enabled: true`))
	in.Sites = []Endpoint{{URL: "https://[fd00::5]:8443"}}
	seen := seenBy(t, in, map[string]string{
		"no_proxy.yml":                   tasks,
		"roles/helm-apps/tasks/main.yml": `- debug: {msg: "<<{{ proxy_disable_env.no_proxy }} {{ proxy_disable_env.NO_PROXY }}>>"}`,
		"play.yml": `
- hosts: all
  gather_facts: false
  environment: "{{ proxy_disable_env }}"
  roles: [kubespray_defaults]
  tasks:
    - import_tasks: no_proxy.yml
      when: no_proxy is not defined
    - debug: {msg: "<<{{ no_proxy }}>> <<{{ proxy_env.NO_PROXY }}>> <<{{ proxy_disable_env.NO_PROXY }}>>"}
    - import_role: {name: helm-apps}`,
	})
	const want = "[fd00::5],fd00::5,localhost"
	assert.Equal(t, []string{want, want, "", want + " " + want}, seen)
}

func TestAnIPv6AddressIsRefusedWhereItNamesImages(t *testing.T) {
	t.Parallel()
	for _, engine := range []string{"crio", "docker"} {
		in := inputFor(t, tinyTree(""), manifests.Lock{Vars: manifests.Vars("container_manager: " + engine)})
		in.Sites = []Endpoint{{URL: "https://[fd00::5]:8443"}}
		_, err := Generate(in)
		assert.ErrorIs(t, err, fault.Usage)
		assert.ErrorContains(t, err, "--address NAME:PORT")

		in.Registry = &Endpoint{URL: "https://harbor.example"}
		_, err = Generate(in)
		assert.NoError(t, err, "only the registry's address is in a name")
	}
}

func TestAnIPv6AddressIsRefusedForContainerd1(t *testing.T) {
	t.Parallel()
	generate := func(version string) error {
		in := inputFor(t, tinyTree(""), manifests.Lock{Vars: manifests.Vars("containerd_version: " + version)})
		in.Sites = []Endpoint{{URL: "https://[fd00::5]:8443"}}
		_, err := Generate(in)
		return err
	}
	assert.ErrorContains(t, generate("1.7.24"), "containerd 1.7.24 cannot pull from")
	assert.NoError(t, generate("2.0.5"))
}

func TestChartsBehindALoginComeFromAnIPv6Site(t *testing.T) {
	t.Parallel()
	in := inputFor(t, release(t, "v2.31.0"), manifests.Lock{Vars: "kube_network_plugin: cilium"})
	in.Sites = []Endpoint{closed("https://[fd00::5]:8443")}
	assert.Equal(t, "--repository oci://[fd00::5]:8443/bundles/prod/2/helm.cilium.io/cilium",
		overridden(t, in)("cilium_install_extra_flags"))
}
