package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/mini"
	"github.com/spraycan/spraycan/test/mockgalaxy"
	"github.com/spraycan/spraycan/test/need"
)

// gapIDsIn returns the IDs in the JSON of plan or check.
func gapIDsIn(t *testing.T, output string) (ids []string) {
	var listed struct{ Gaps []struct{ ID string } }
	require.NoError(t, json.Unmarshal([]byte(output), &listed))
	for _, g := range listed.Gaps {
		ids = append(ids, g.ID)
	}
	return ids
}

func (p *project) plannedGapIDs(flags ...string) []string {
	return gapIDsIn(p.T.(*testing.T), p.Run(append([]string{"plan", "--json"}, flags...)...).Stdout)
}

func TestAGapOfTheInventoryStopsBothSides(t *testing.T) {
	t.Parallel()
	for id, hosts := range map[string]string{
		"no-hosts:other.ini": "[kube_control_plane]\n[kube_node]\n",
		"system-upgrade":     mini.Inventory + "[kube_node:vars]\nsystem_upgrade=True\n",
		"flatcar-python":     mini.Inventory + "[kube_node:vars]\nansible_python_interpreter=/opt/bin/python\n",
	} {
		t.Run(id, func(t *testing.T) {
			p := newInstalled(t)
			p.Write("other.ini", hosts)
			assert.NotContains(t, p.failCheck("1.tar", "-i", "other.ini").Stdout, "holds all")
			assert.Equal(t, []string{id}, gapIDsIn(t, p.failCheck("prod", "-i", "other.ini", "--json").Stdout))
			assert.Contains(t, p.Fail(4, "overrides", "-i", "other.ini"), id)
			assert.Contains(t, p.Fail(4, "env", "create", "east", "-i", "other.ini"), id)

			spec := strings.Replace(miniSpec, "hosts.ini", "other.ini", 1)
			p.spec(spec)
			p.up.TakeRequests()
			assert.Equal(t, []string{id}, p.plannedGapIDs())
			assert.Contains(t, p.failBuild(2, "--cache", "cold"), id)
			assert.Empty(t, p.up.TakeRequests())

			p.spec(spec + fmt.Sprintf("waive: [{gap: %q, reason: known}]", id))
			p.build("2.tar")
			settled := p.Run("check", "2.tar", "-i", "other.ini")
			assert.Empty(t, settled.Stderr)
			assert.Contains(t, settled.Stdout, "its spec waives "+id)
		})
	}
}

func TestARunStopsAtAGapThatItsExtraVariablesOpen(t *testing.T) {
	p := newInstalled(t)
	p.Run("env", "create", "east", "-i", "hosts.ini")
	assert.Contains(t, p.Fail(4, "deploy", "east", "--", "-e", `{"system_upgrade": true}`), "system-upgrade")
}

func TestAVersionThatLosesIsNamed(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.Write("group_vars/kube_node.yml", "runc_version: 1.4.2\nkube_version: "+mini.Older)
	p.spec(miniSpec + "vars: {runc_version: 1.4.2, kube_version: " + mini.Newer + "}")
	line := "kube_version is 1.35.4, from the spec's vars or -e, which win over 1.34.3 in .*group_vars/kube_node.yml:2"
	assert.Regexp(t, line, p.Run("plan").Stderr)
	built := p.build("1.tar").Stderr
	assert.Regexp(t, line, built)
	assert.NotContains(t, built, "runc_version")
	p.install("1.tar")
	assert.Regexp(t, line, p.Run("overrides", "-i", "hosts.ini").Stderr)
}

func TestAFilledInOfflineFileIsAGap(t *testing.T) {
	t.Parallel()
	const uses = `
kube_image_repo: "{{ registry_host }}"
kubelet_download_url: "{{ files_repo }}/kubernetes/v{{ kube_version }}/kubelet"
`
	for name, servers := range map[string]string{
		"kubespray":         "registry_host: inside.example:5000\nfiles_repo: http://files.example/files",
		"kubespray-offline": "registry_host: inside.example:5000\nhttp_server: http://files.example\nfiles_repo: '{{ http_server }}/files'",
	} {
		t.Run(name, func(t *testing.T) {
			p := newReleaseProject(t, "v2.31.0", groupedHosts, servers+uses)
			require.Equal(t, []string{"offline-inventory:files.example", "offline-inventory:inside.example:5000"}, p.plannedGapIDs("--offline"))
			assert.Regexp(t, `(?s)kubelet_download_url.*kube_image_repo, registry_host.*under external`, p.Fail(2, "lock"))

			p.Write("spraycan.yaml", "name: prod\n"+releaseSpec+"external: [files.example]\nupstreams: {'inside.example:5000': '"+p.up.URL+"'}")
			assert.Empty(t, p.plannedGapIDs("--offline"))
			p.spec(releaseSpec)
			p.Write("inventory/group_vars/all.yml", servers)
			assert.Empty(t, p.plannedGapIDs("--offline"), "nothing reads the servers")
		})
	}
}

func TestWithoutAnOSThePackagesAndDockersRepositoryAreGaps(t *testing.T) {
	t.Parallel()
	const spec = "kubespray: {source: kubespray}\ninventories: [inventory]\ncontroller: false\n"
	p := newReleaseProject(t, "v2.31.0", groupedHosts, "container_manager: docker")
	p.spec(spec)
	require.Equal(t, []string{"os-packages", "docker-repository"}, p.plannedGapIDs("--offline"))
	assert.Contains(t, p.Fail(2, "lock"), "download.docker.com")
	p.spec(spec + "vars: {docker_ubuntu_repo_base_url: 'https://apt.example/docker'}")
	assert.Equal(t, []string{"os-packages"}, p.plannedGapIDs("--offline"))
	p.spec(spec + "nodes: [{os: ubuntu-24.04}]")
	assert.Empty(t, p.plannedGapIDs("--offline"))
}

func TestAnImageThatOnlyARoleNamesIsAGap(t *testing.T) {
	t.Parallel()
	p, galaxy := newMiniProject(t), mockgalaxy.Start(t)
	files := mockgalaxy.Files{
		"templates/pod.j2":  `image: "{{ agent_repo }}:{{ agent_tag }}"` + "\n",
		"defaults/main.yml": "agent_repo: example.org/agent\nagent_tag: v1\n",
	}
	p.Write("galaxy.yml", fmt.Sprintf("roles: [{name: agent, src: %q}]", galaxy.AddFile("a.tar.gz", mockgalaxy.Role("agent").With(files).Archive("a/"))))
	p.Write("kubespray/roles/fork/templates/pod.j2", "image: example.org/fork:v2\n")
	p.addImage("example.org/agent:v1")
	p.addImage("example.org/fork:v2")
	p.spec(miniSpec + "galaxy: galaxy.yml")
	assert.Equal(t, []string{"unplanned-image:fork:example.org/fork:v2", "unplanned-image:agent:example.org/agent:v1"}, p.plannedGapIDs())
	assert.Contains(t, p.failBuild(2), "example.org/agent:v1")

	p.spec(miniSpec + "galaxy: galaxy.yml\nextra: {images: [example.org/agent:v1, example.org/fork:v2]}")
	p.build("prod.tar")
	assert.Empty(t, p.Run("check", "prod.tar", "-i", "hosts.ini").Stderr)
}

func TestTheSampleOfEveryReleaseHasNoGapAndNoWarning(t *testing.T) {
	t.Parallel()
	samples, err := filepath.Glob(filepath.Join(need.Shared(t, "kubespray/cases"), "sample@*"))
	require.NoError(t, err)
	require.NotEmpty(t, samples)
	for _, sample := range samples {
		_, version, _ := strings.Cut(filepath.Base(sample), "@")
		tree := filepath.Join(os.Getenv("SPRAYCAN_TEST_TREES"), version)
		if !filepath.IsAbs(tree) {
			tree = need.Shared(t, "kubespray/fixtures/"+version)
		}
		system := "ubuntu-22.04"
		if version == "v2.8.2" || version == "v2.11.0" {
			system = "ubuntu-18.04"
		}
		p := newProject(t)
		p.spec(fmt.Sprintf("kubespray: {source: %q}\ninventories: [%q]\ncontroller: false\nnodes: [{os: %s}]", tree, sample, system))
		plan := p.Run("plan", "--json", "--offline")
		assert.Empty(t, gapIDsIn(t, plan.Stdout), version)
		assert.NotContains(t, plan.Stderr, "warning", version)
	}
}
