package kubespray

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/manifests"
)

func ciliumTree(t *testing.T) *Tree {
	const role = "roles/network_plugin/cilium/"
	tree, err := Open(smallTree(map[string]string{
		role + "tasks/main.yml":    "",
		role + "defaults/main.yml": "{kube_network_plugin: cilium, cilium_version: 1.19.3, cilium_extra_values: {}, cilium_install_extra_flags: ''}",
		role + "templates/values.yaml.j2": "#jinja2: trim_blocks: True, lstrip_blocks: True\nhost: {{ kube_apiserver_global_endpoint | urlsplit('hostname') }}\n" +
			"hubble:\n  {% if true %}\n  relay: {enabled: false}\n  {% endif %}\n  ui: {enabled: false}\n",
	}))
	require.NoError(t, err)
	return tree
}

func TestAChartHasTheValuesThatItsRolePasses(t *testing.T) {
	plan := setup{twoHosts, []string{
		`cilium_extra_values: {hubble: {ui: {enabled: true}}, address: "{{ ansible_default_ipv4.address }}"}`,
		`cilium_install_extra_flags: --wait --set 'hubble.relay.enabled=true' --repository=oci://quay.example/charts/cilium`,
	}}.plan(t, ciliumTree(t))
	require.Len(t, plan.Charts, 1)
	chart := plan.Charts[0]
	assert.JSONEq(t, `{"host": "localhost", "address": "unknown", "hubble": {"relay": {"enabled": true}, "ui": {"enabled": true}}}`, string(chart.Values))
	assert.Equal(t, "oci://quay.example/charts cilium 1.19.3", chart.Ref())
	assert.Equal(t, []string{"linux/amd64"}, chart.Platforms)
	assert.Equal(t, "cilium: kube_network_plugin is cilium", find(plan, manifests.KindChart, chart.Ref()).Why)
}

func TestCiliumsFlagsAreReadAsHelmReadsThem(t *testing.T) {
	plan := setup{twoHosts, []string{`cilium_install_extra_flags: >-
  --version 1.19.4 --set operator.replicas=1,hubble.ui.enabled={{ true }},hubble.relay=null --set id=007
  --helm-set-string image.tag=2 --set metrics={dns,drop} --set extraContainers[0].image=a.example/b:1 --set-file envoy.image.tag=/tag`,
	}}.plan(t, ciliumTree(t))
	require.Len(t, plan.Charts, 1)
	assert.Equal(t, "https://helm.cilium.io cilium 1.19.4", plan.Charts[0].Ref())
	assert.JSONEq(t, `{"host": "localhost", "operator": {"replicas": 1}, "hubble": {"relay": null, "ui": {"enabled": true}},
		"id": "007", "image": {"tag": "2"}}`, string(plan.Charts[0].Values))
	assert.Equal(t, []string{"chart-values:cilium:extraContainers[0].image", "chart-values:cilium:envoy.image.tag"}, ids(plan.Gaps))
}

func TestCiliumsValuesFilesGoBeneathItsSettings(t *testing.T) {
	plan, err := planOf(ciliumTree(t), Input{
		Inventories: inventory(t, twoHosts+"-- host_vars/none/a.yml --\n{a: file, b: file}\n-- host_vars/none/bad.yml --\n[hunter2\n"),
		Vars:        "cilium_install_extra_flags: --set a=flag -f host_vars/none/a.yml,host_vars/none/bad.yml --values=/absent/c.yml",
	})
	require.NoError(t, err)
	assert.Contains(t, string(plan.Charts[0].Values), `"a": "flag"`)
	assert.Contains(t, string(plan.Charts[0].Values), `"b": "file"`)
	assert.Equal(t, []string{"chart-values:cilium:bad.yml", "chart-values:cilium:c.yml"}, ids(plan.Gaps))
	assert.NotContains(t, plan.Gaps.Error(), "hunter2")
}

func TestAValueThatDecidesAnImageIsNeverGuessed(t *testing.T) {
	_, err := planOf(ciliumTree(t), Input{Vars: `cilium_extra_values: {image: {tag: "{{ lookup('env', 'TAG') }}"}}`})
	assert.ErrorIs(t, err, fault.Usage)
	assert.ErrorContains(t, err, "cilium_extra_values.image.tag")
}

func TestACustomCNIsManifestsAreRendered(t *testing.T) {
	in := Input{
		Inventories: inventory(t, twoHosts+"-- host_vars/cp/net.j2 --\nimage: {{ quay_image_repo }}/net:v1\n"),
		Vars:        `{kube_network_plugin: custom_cni, custom_cni_manifests: ["{{ inventory_dir }}/host_vars/cp/net.j2"]}`,
	}
	plan, err := planOf(fixture(t, newest), in)
	require.NoError(t, err)
	require.Len(t, plan.Manifests, 1)
	assert.Equal(t, "image: quay.io/net:v1\n", plan.Manifests[0].Text)

	require.NoError(t, os.Remove(filepath.Join(in.Inventories[0], "host_vars/cp/net.j2")))
	_, err = planOf(fixture(t, newest), in)
	assert.ErrorContains(t, err, "net.j2")
}
