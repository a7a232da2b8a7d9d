package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/harness"
	"github.com/spraycan/spraycan/test/mini"
)

func (p *project) failCheck(args ...string) harness.Result {
	p.T.Helper()
	return p.Expect(4, p.Binary, append([]string{"check"}, args...)...)
}

func TestSwitchingToCiliumAfterTheBuildFailsTheCheck(t *testing.T) {
	t.Parallel()
	p := newReleaseProject(t, "v2.31.0", groupedHosts, "kube_network_plugin: calico")
	p.buildWithStandIns()
	p.install("prod.tar")
	p.up.TakeRequests()
	assert.Contains(t, p.Run("check", "prod.tar", "-i", "inventory").Stdout, "prod/1 holds all")

	p.Write("inventory/group_vars/all.yml", "kube_network_plugin: cilium")
	found := p.failCheck("prod.tar", "-i", "inventory").Stdout
	for _, want := range []string{
		"chart https://helm.cilium.io cilium 1.19.3 is not in the bundle (cilium: kube_network_plugin is cilium)",
		"image quay.io/cilium/cilium:v1.19.3 ", "image quay.io/cilium/operator-generic:v1.19.3 ", "image quay.io/cilium/cilium-envoy:",
		"cilium-linux-amd64.tar.gz", `{repo: "https://helm.cilium.io", name: "cilium", version: "1.19.3"}`,
	} {
		assert.Contains(t, found, want)
	}
	assert.Equal(t, found, p.failCheck("prod", "-i", "inventory").Stdout)
	assert.Contains(t, strings.Join(strings.Fields(p.Fail(4, "overrides", "-i", "inventory")), " "), strings.Join(strings.Fields(found), " "))
	assert.Empty(t, p.up.TakeRequests())
}

func TestTheLinesOfACheckMendTheSpec(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.build("prod.tar")
	for vars, refs := range map[string]int{"kube_version=" + mini.Older + "\nkube_network_plugin=cilium": 8, "ansible_architecture=aarch64": 10} {
		p.Write("other.ini", mini.Inventory+"[all:vars]\n"+vars+"\n")
		var report struct {
			Bundle, Spec string
			Missing      []struct{ Kind, Ref, Why, Problem string }
		}
		require.NoError(t, json.Unmarshal([]byte(p.failCheck("prod.tar", "-i", "other.ini", "--json").Stdout), &report))
		assert.Equal(t, "prod/1", report.Bundle)
		assert.Len(t, report.Missing, refs)
		p.spec(miniSpec + report.Spec)
		p.build("mended.tar")
		assert.Contains(t, p.Run("check", "mended.tar", "-i", "other.ini", "--json").Stdout, `"missing": []`)
	}
}

func TestCheckVerifiesOnlyWithAKey(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.build("prod.tar")
	p.Run("check", "prod.tar", "-i", "hosts.ini", "--pub", p.Pub)
	p.Run("keygen", "--dir", "other")
	p.Fail(3, "check", "prod.tar", "-i", "hosts.ini", "--pub", "other/spraycan.pub")
	p.Run("check", "prod.tar", "-i", "hosts.ini")
	p.Write("short.tar", p.Read("prod.tar")[:1<<20])
	assert.Contains(t, p.Fail(3, "check", "short.tar", "-i", "hosts.ini"), "cut short")
	p.Fail(3, "check", "hosts.ini", "-i", "hosts.ini")
	assert.Contains(t, p.Fail(2, "check", "absent.tar", "-i", "hosts.ini"), "absent.tar")
}

func TestABuildFailsIfSomethingWouldComeFromOutside(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	const downloads = "kubespray/roles/kubespray_defaults/defaults/main/download.yml"
	p.Write(downloads, strings.Replace(p.Read(downloads), `"{{ calico_node_image_repo }}"`, "quay.io/calico/node", 1))
	p.spec(miniSpec + "vars: {container_manager: docker}")
	assert.Contains(t, p.failBuild(4), "quay.io/calico/node:v3.31.5 would be fetched from outside the site")
}

func TestATreeOfNothingButDownloadsBuildsAndChecks(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.up.AddFile("https://example.org/tool", []byte("tool"))
	p.Write("tree/roles/kubespray_defaults/defaults/main/download.yml",
		"downloads:\n  tool: {enabled: true, file: true, url: 'https://example.org/tool', groups: [k8s_cluster]}\n")
	p.Write("hosts.ini", mini.Inventory)
	p.spec("controller: false\nkubespray: {source: tree}\ninventories: [hosts.ini]")
	assert.Contains(t, p.build("prod.tar").Stderr, "nothing defines kube_image_repo, so kubeadm's images are not planned")
	p.Run("check", "prod.tar", "-i", "hosts.ini")
}
