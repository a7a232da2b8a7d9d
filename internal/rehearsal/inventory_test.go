package rehearsal

import (
	"encoding/json"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/kubespray"
	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/containers"
	"github.com/spraycan/spraycan/test/need"
)

var realInventory = map[string]string{
	"hosts.ini": `
bastion ansible_host=203.0.113.9
[kube_control_plane]
cp1 ansible_connection=local ip=10.1.0.1 inline=007
cp2 ansible_host=10.1.0.2
[etcd:children]
kube_control_plane
[kube_node]
worker1 ansible_ssh_host=10.1.0.11
[k8s_cluster:children]
kube_control_plane
kube_node
[kube_node:vars]
ansible_group_priority=5
level=node
[zone]
worker1
[zone:vars]
level=zone
`,
	"group_vars/all.yml": `
ansible_user: ops
ansible_ssh_common_args: -J ops@203.0.113.9
https_proxy: http://ops:proxy-secret@proxy.corp.example:3128
no_proxy: .corp.example
upstream_dns_servers: [10.1.0.53]
loadbalancer_apiserver: {address: 10.1.0.100, port: 8383}
registry_ca: "{{ lookup('file', inventory_dir + '/files/ca.crt') }}"
token_file: "{{ inventory_dir }}/credentials/token"
`,
	"host_vars/worker1/main.yml": "ansible_host: 10.1.0.11\naccess_ip: 10.2.0.11\nlabel: mine\n",
	"host_vars/cp2.yml":          "label: other\n",
	"files/ca.crt":               "certificate",
	"credentials/token":          "the real cluster's",
	"notes.txt":                  "",
}

func TestRealAnsibleReadsTheCopyWithOnlyTheSandboxsAddresses(t *testing.T) {
	program := need.Tool(t, "ansible-inventory")
	dir := writeInventory(t, realInventory)
	cluster := readCluster(t, kubespray.Input{Inventories: []string{dir}})
	inventory, err := ansible.LoadInventory(nil, dir)
	require.NoError(t, err)
	hosts := []string{"cp1", "worker1"}
	address := netip.MustParseAddr
	adaptation, err := containers.Adapt(cluster, hosts, containers.Sandbox{NameServer: address("192.0.2.1")})
	require.NoError(t, err)
	require.NoError(t, adaptation.Relocate(containers.Location{
		Addresses: map[string]netip.Addr{"cp1": address("192.0.2.4"), "worker1": address("192.0.2.5")},
		User:      "rehearsal", KeyFile: "/key", ProxyURL: "http://192.0.2.1:3128",
	}))
	copied, err := copyInventory(inventory, hosts, cluster.Stated(), adaptation)
	require.NoError(t, err)

	files := map[string]string{}
	var names []string
	for path, content := range copied.files {
		files[path] = string(content)
		names = append(names, filepath.Base(path))
	}
	assert.Contains(t, names, "ca.crt")
	assert.NotContains(t, names, "token")
	assert.NotContains(t, names, "cp2.yml")
	root := writeInventory(t, files)
	command := exec.Command(program, "--list")
	command.Env = append(os.Environ(), "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED=true")
	for _, source := range copied.sources {
		command.Args = append(command.Args, "-i", root+source)
	}
	output, err := command.Output()
	require.NoError(t, err)
	for _, real := range []string{"10.1.0.", "10.2.0.", "203.0.113.9", "proxy-secret", "cp2", "bastion"} {
		assert.NotContains(t, string(output), real)
	}

	var listed struct {
		Meta struct {
			Hostvars map[string]map[string]json.RawMessage
		} `json:"_meta"`
		Etcd struct{ Children []string }
	}
	require.NoError(t, json.Unmarshal(output, &listed))
	assert.Equal(t, []string{"kube_control_plane"}, listed.Etcd.Children)
	for path, want := range map[string]string{
		"cp1 ansible_connection":         `"ssh"`,
		"cp1 inline":                     `"007"`,
		"worker1 ansible_host":           `"192.0.2.5"`,
		"worker1 ansible_user":           `"rehearsal"`,
		"worker1 label":                  `"mine"`,
		"worker1 level":                  `"node"`,
		"worker1 no_proxy":               `".corp.example,192.0.2.4,192.0.2.5"`,
		"worker1 loadbalancer_apiserver": `{"address": "192.0.2.4", "port": 6443}`,
	} {
		host, name, _ := strings.Cut(path, " ")
		assert.JSONEq(t, want, string(listed.Meta.Hostvars[host][name]), path)
	}
}

func TestTheInventorysSecretsAreMasked(t *testing.T) {
	dir := writeInventory(t, map[string]string{"hosts.ini": manyHosts, "group_vars/all.yml": `
ansible_become_password: 'su"do-word'
containerd_registry_auth: [{registry: harbor.corp.example, username: nodes, password: "{{ harbor }}"}]
harbor: tugboat-7
cluster_name: production`})
	m := newMasker(readCluster(t, kubespray.Input{Inventories: []string{dir}}).Stated(), nil)
	assert.Equal(t, `{"a": "***", "b": "***"} in production at https://host/`,
		m.mask(`{"a": "su\"do-word", "b": "tugboat-7"} in production at https://user:word@host/`))
}
