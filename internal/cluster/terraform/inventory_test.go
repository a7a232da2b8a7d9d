package terraform

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOutputsBecomeAnInventoryWithNoTemplate(t *testing.T) {
	inventory, err := Inventory([]byte(`{
		"kubespray_hosts": {"value": {"cp1": {"groups": ["etcd"], "ip": "10.0.0.1", "unset": null, "port": 22}}},
		"kubespray_vars": {"value": {"password": "{{ lookup('pipe', 'id') }}", "switch": "no"}}}`))
	require.NoError(t, err)
	assert.YAMLEq(t, `all:
  hosts: {cp1: {ip: 10.0.0.1, port: 22}}
  vars: {password: "{{ lookup('pipe', 'id') }}", switch: "no"}
  children:
    etcd: {hosts: {cp1: {}}}
    k8s_cluster: {children: {kube_control_plane: {}, kube_node: {}}}`, string(inventory))
	assert.Contains(t, string(inventory), `!unsafe "{{`)
	assert.Contains(t, string(inventory), `"no"`)
}

func TestBadOutputsAreRefusedWithoutTheirValues(t *testing.T) {
	const host = `{"kubespray_hosts": {"value": {%q: {"groups": %s, "password": "hunter2"}}}}`
	for outputs, want := range map[string]string{
		`["hunter2"]`: "terraform output -json",
		`{"kubespray_host": {"value": "hunter2"}}`:  `did you mean "kubespray_host"`,
		`{"kubespray_hosts": {"value": "hunter2"}}`: "must map each host's name",
		fmt.Sprintf(host, "cp[1:9]", `["etcd"]`):    "not a host name",
		fmt.Sprintf(host, "cp1", `[]`):              "needs a list of groups",
		fmt.Sprintf(host, "cp1", `["all"]`):         "other than all",
	} {
		_, err := Inventory([]byte(outputs))
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
