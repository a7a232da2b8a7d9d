package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/need"
)

const (
	withCilium = "kube_network_plugin: cilium\n"
	withSpire  = withCilium + "cilium_extra_values: {spire: {enabled: true}}\n"
	spireImage = "ghcr.io/spiffe/spire-agent:1.9"
)

// newCiliumProject has a real release, and a chart whose values can switch on further images.
func newCiliumProject(t *testing.T, vars string) *project {
	t.Parallel()
	need.Tool(t, "helm")
	p := newReleaseProject(t, "v2.31.0", groupedHosts, vars)
	optional := func(name, image string) string {
		return "{{ if .Values." + name + ".enabled }}" + chartPod("name: "+name, image) + "{{ end }}"
	}
	p.addChart("https://helm.cilium.io", "cilium", "1.19.3", chartArchive(t, "cilium", "1.19.3", map[string]string{
		"values.yaml": "spire: {enabled: false, image: {repository: ghcr.io/spiffe/spire-agent}}\nfixed: {enabled: false}\n" +
			"split: {enabled: false, image: {registry: docker.io, repository: acme/split}}\n",
		"templates/spire.yaml": optional("spire", "{{ .Values.spire.image.repository }}:1.9"),
		"templates/split.yaml": optional("split", "{{ .Values.split.image.registry }}/{{ .Values.split.image.repository }}:1"),
		"templates/fixed.yaml": optional("fixed", "ghcr.io/acme/fixed:1"),
	}))
	for _, image := range []string{spireImage, "docker.io/acme/split:1", "ghcr.io/acme/fixed:1"} {
		p.addImage(image)
	}
	p.spec(releaseSpec)
	return p
}

// buildWithHelm builds from stand-ins. The bundle's helm leaves the file "ran", and calls the real one.
func (p *project) buildWithHelm() {
	if runtime.GOOS != "linux" {
		need.Lack(p.T, "Linux, for which a bundle's helm is")
	}
	lines := releaseSpec + "site: {arch: " + runtime.GOARCH + "}\n"
	p.spec(lines)
	plan := planOf(p.User, "--offline")
	for _, image := range plan.refs("image") {
		p.addImage(image)
	}
	script := fmt.Sprintf("#!/bin/sh\n: >'%s'\nexec '%s' \"$@\"\n", p.Path("ran"), need.Tool(p.T, "helm"))
	lines += "accept:\n"
	for _, url := range plan.refs("file") {
		content := []byte(url)
		if strings.Contains(url, "get.helm.sh") {
			content = chartTarball(p.T, map[string]string{"linux-" + runtime.GOARCH + "/helm": script})
		}
		lines += fmt.Sprintf("  - {ref: %q, checksum: %q, reason: a stand-in}\n", url, p.up.AddFile(url, content))
	}
	p.spec(lines)
	p.build("prod.tar")
	require.NoError(p.T, os.RemoveAll(p.Path("ran")))
}

func TestValuesThatSwitchAnImageOnAfterTheBuildFailTheCheck(t *testing.T) {
	p := newCiliumProject(t, withCilium)
	p.buildWithHelm()
	p.build("delta.tar", "--since", "prod.tar")
	require.NoError(t, os.RemoveAll(p.Path("ran")))
	assert.Contains(t, p.Run("check", "prod.tar", "-i", "inventory").Stdout, "holds all")

	const missing = "image " + spireImage + " is not in the bundle"
	p.Write("inventory/group_vars/all.yml", withSpire)
	assert.Contains(t, p.failCheck("prod.tar", "-i", "inventory").Stdout, missing)
	assert.Contains(t, p.failCheck("delta.tar", "-i", "inventory").Stdout, missing)

	p.Env = append(p.Env, "PATH="+p.Dir)
	assert.Equal(t, []string{"no-client:helm"}, gapIDsIn(t, p.failCheck("prod.tar", "-i", "inventory", "--json").Stdout))
	assert.NoFileExists(t, p.Path("ran"), "a program of an unverified file was run")

	assert.Contains(t, p.failCheck("prod.tar", "-i", "inventory", "--pub", p.Pub).Stdout, missing)
	assert.Contains(t, p.failCheck("delta.tar", "-i", "inventory", "--pub", p.Pub).Stdout, missing)
	p.install("prod.tar")
	assert.Contains(t, p.failCheck("prod", "-i", "inventory").Stdout, missing)
	assert.Contains(t, p.Fail(4, "overrides", "-i", "inventory"), missing)
	assert.FileExists(t, p.Path("ran"))
}

func TestALockFromBeforeGapsBuildsWithNoHelmAndDeploys(t *testing.T) {
	p := newCiliumProject(t, withCilium)
	p.buildWithHelm()
	var lock map[string]any
	require.NoError(t, json.Unmarshal([]byte(p.Read("spraycan.lock")), &lock))
	delete(lock, "waive")
	lock["artifacts"] = slices.DeleteFunc(lock["artifacts"].([]any), func(a any) bool { return strings.Contains(fmt.Sprint(a), "get.helm.sh") })
	old, err := json.Marshal(lock)
	require.NoError(t, err)
	p.Write("spraycan.lock", string(old))
	_, waivers, _ := strings.Cut(releaseSpec, "controller: false\n")
	p.Write("spraycan.yaml", strings.Replace(p.Read("spraycan.yaml"), waivers, "", 1))
	p.build("old.tar", "--locked")
	p.install("old.tar")

	p.Write("inventory/group_vars/all.yml", withSpire)
	assert.Contains(t, p.Run("overrides", "-i", "inventory").Stderr, spireImage+" is not in the bundle")
	p.Env = append(p.Env, "PATH="+p.Dir)
	unsure := p.Run("check", "prod", "-i", "inventory")
	assert.Contains(t, unsure.Stderr, "could not be checked")
	assert.NotContains(t, unsure.Stdout, "holds all")
}

func TestCiliumsValuesFileIsReadOrAGap(t *testing.T) {
	p := newCiliumProject(t, withCilium+`cilium_install_extra_flags: "--values {{ inventory_dir }}/../more.yaml"`)
	assert.Equal(t, []string{"chart-values:cilium:more.yaml"}, p.plannedGapIDs())
	p.Write("more.yaml", "spire: {enabled: true}")
	assert.Contains(t, planOf(p.User).refs("image"), spireImage)
	assert.Empty(t, p.plannedGapIDs())
}

func TestUnderDockerAChartsImagesAreRenamedOrAGap(t *testing.T) {
	const vars = withCilium + "container_manager: docker\ncilium_extra_values: {spire: {enabled: true}, split: {enabled: true}, fixed: {enabled: %t}}"
	p := newCiliumProject(t, fmt.Sprintf(vars, true))
	assert.Equal(t, []string{"docker-chart-image:ghcr.io/acme/fixed"}, p.plannedGapIDs())

	p.Write("inventory/group_vars/all.yml", fmt.Sprintf(vars, false))
	p.buildWithHelm()
	p.install("prod.tar")
	p.Write("overrides.yml", p.Run("overrides", "-i", "inventory").Stdout)
	p.Expect(0, need.Tool(t, "ansible"), "localhost", "-m", "copy", "-e", "@overrides.yml",
		"-a", `{"content": "{{ cilium_extra_values | to_nice_yaml }}", "dest": "`+p.Path("values.yaml")+`"}`)
	chart := p.Path(blobIn("cache/spraycan", p.locked("https://helm.cilium.io cilium 1.19.3").Digest))
	rendered := p.Expect(0, "helm", "template", "-f", "values.yaml", chart).Stdout
	assert.Contains(t, rendered, "'127.0.0.1:1/bundles/prod/1/"+spireImage+"'")
	assert.Contains(t, rendered, "'127.0.0.1:1/bundles/prod/1/docker.io/acme/split:1'")
}
