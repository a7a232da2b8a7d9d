package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestReplaceDropsOnlyTheImageThatItReplaces(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.Write("mine/addon.yaml", "name: mine\nmanifests: a.yaml\nreplace: {nginx: 'nginx:1.27', 'a.io/parts:v1': 'a.io/parts:v2'}\n")
	p.Write("mine/a.yaml", chartPod("name: a", "docker.io/library/nginx")+"\n---\n"+chartPod("name: b", "nginx:1.25")+
		"\n---\n{apiVersion: a.io/v1, kind: Shop, metadata: {name: c}, spec: {image: {repository: a.io/parts, tag: v1}}}\n")
	p.spec("addons: [./mine]")
	assert.Equal(t, []string{"a.io/parts:v1", "a.io/parts:v2", "nginx:1.25", "nginx:1.27"}, planOf(p.User, "--offline").imagesOfAddon("mine"))
}

func TestPlanWarnsOfWhatOnlyAHookOrPlaybookNames(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	const description = "name: mine\nmanifests: k8s\nplaybook: site.yml\nhooks: {post: 'kubectl run a --image=a.io/seed:v1'}\n"
	p.Write("mine/addon.yaml", description)
	p.Write("mine/k8s/a.yaml", chartPod("name: a", "a.io/web:v1"))
	p.Write("mine/k8s/deeper/b.yaml", chartPod("name: b", "a.io/db:v1"))
	p.Write("mine/site.yml", "- tasks:\n  - get_url:\n      url: https://example.org/tool.tgz\n  - command: crictl pull a.io/web:v1\n")
	p.Write("mine/README.md", "https://example.org/manual")
	p.spec("addons: [./mine]")
	warnings := p.Run("plan", "--offline").Stderr
	for _, want := range []string{"a hook or check names the image a.io/seed:v1,", "k8s/deeper/b.yaml names the image a.io/db:v1,", "site.yml names the URL https://example.org/tool.tgz,"} {
		assert.Contains(t, warnings, want)
	}
	assert.Equal(t, 3, strings.Count(warnings, "is not planned"))

	p.Write("mine/addon.yaml", description+"images: a.io/seed:v1\nignore: a.io/db\nfiles: https://example.org/tool.tgz\n")
	assert.NotContains(t, p.Run("plan", "--offline").Stderr, "is not planned")
}

func TestNoPasswordTravelsInTheSpecsValues(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.spec("addons: [{name: nfd, values: {adminPassword: hunter2}}]")
	assert.Contains(t, p.Fail(2, "plan", "--offline"), "the value of adminPassword is a credential")
	p.spec("addons: [{name: nfd, values: nfd.yaml}]")
	p.Write("nfd.yaml", "adminPassword: hunter2\n")
	assert.Contains(t, p.Fail(2, "plan", "--offline"), "nfd.yaml:1: ")
	p.Write("nfd.yaml", "adminPassword: hunter2 # not a secret\n")
	p.Run("plan", "--offline")
}

func TestAnOfflinePlanDoesWithoutKubectl(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.Write("mine/addon.yaml", "name: mine\nkustomize: .\n")
	p.Write("mine/kustomization.yaml", "resources: []\n")
	p.spec("addons: [./mine]")
	command := p.Command(p.Binary, "plan", "--offline")
	command.Env = slices.Concat(command.Env, []string{"PATH=" + t.TempDir()})
	result := p.Exec(command)
	assert.Zero(t, result.Code)
	assert.Contains(t, result.Stderr, "lacks the images of addon mine")
}

func TestScriptsRunHoweverTheyAreSavedAndCalled(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.Write("mine/addon.yaml", "name: mine\nhooks: {post: bin/first --now}\n")
	p.Write("mine/bin/first", "./second.sh \"$1\"\r\n")
	p.Write("mine/second.sh", "#!/bin/sh\r\necho \"$1\"\r\n")
	p.spec("controller: false\naddons: [./mine]")
	p.build("prod.tar")
	p.Run("install", "prod.tar", "--pub", p.Pub, "--address", p.FreeAddress(), "--no-start")
	p.Expect(0, "tar", "-xf", "site/blobs/sha256/"+strings.TrimPrefix(p.lock().Addons[0].Digest, "sha256:"))
	assert.Equal(t, "--now\n", p.Expect(0, "sh", "-ec", "bin/first --now").Stdout)
}
