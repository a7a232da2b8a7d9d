package e2e

import (
	"encoding/base64"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/mini"
	"github.com/spraycan/spraycan/test/need"
	"github.com/spraycan/spraycan/test/upstream"
)

func (p planJSON) imagesOfAddon(name string) (refs []string) {
	for _, artifact := range p.Artifacts {
		if why, _, _ := strings.Cut(artifact.Why, ";"); artifact.Kind == "image" && artifact.Origin == "addon" && why == "addon "+name {
			refs = append(refs, artifact.Ref)
		}
	}
	return refs
}

func TestTheCatalogPlansAgainstRealManifests(t *testing.T) {
	t.Parallel()
	need.Tool(t, "kubectl")
	shared := os.DirFS(need.Shared(t, "addons"))
	p := newProject(t)
	const raw = "https://raw.githubusercontent.com/"
	for folder, url := range map[string]string{
		"multus-v4.3.0": "k8snetworkplumbingwg/multus-cni/v4.3.0/deployments/", "rook-v1.20.6": "rook/rook/v1.20.6/deploy/examples/",
		"virtlet-v1.5.1": "Mirantis/virtlet/v1.5.1/deploy/data/", "ovn4nfv-v6.0.0": "akraino-edge-stack/icn-nodus/v6.0.0/deploy/",
	} {
		names, err := fs.Glob(shared, folder+"/*")
		require.NoError(t, err)
		for _, name := range names {
			data, err := fs.ReadFile(shared, name)
			require.NoError(t, err)
			p.up.AddFile(raw+url+path.Base(name), data)
		}
	}
	// The reference data lacks these three.
	p.up.AddFile(raw+"rook/rook/v1.20.6/deploy/examples/crds.yaml", []byte(widgetCRD))
	p.up.AddFile("https://github.com/cert-manager/cert-manager/releases/download/v1.8.0/cert-manager.yaml", []byte(chartPod("name: a", "example.org/certs:unpatched")))
	p.up.AddFile(raw+"akraino-edge-stack/icn-nodus/v6.0.0/deploy/cert-manager/cert-manager-kustomize.yaml", []byte(chartPod("name: a", "example.org/certs:patched")))
	p.spec("addons: [multus, rook, virtlet, ovn4nfv]")

	assert.NotRegexp(t, `"addon-(image|url|kubernetes):`, p.Run("plan", "--json").Stdout)
	plan := planOf(p.User)
	assert.Equal(t, []string{"ghcr.io/k8snetworkplumbingwg/multus-cni:v4.3.0-thick"}, plan.imagesOfAddon("multus"))
	assert.Equal(t, []string{"mirantis/virtlet:v1.5.1"}, plan.imagesOfAddon("virtlet"))
	assert.Equal(t, []string{
		"docker.io/integratedcloudnative/ovn-images:v2.3.0", "docker.io/integratedcloudnative/ovn4nfv-k8s-plugin:v6.0.0", "example.org/certs:patched",
	}, plan.imagesOfAddon("ovn4nfv"))
	rooksOwnList, err := fs.ReadFile(shared, "rook-v1.20.6/images.txt")
	require.NoError(t, err)
	assert.Len(t, plan.imagesOfAddon("rook"), 10)
	assert.Subset(t, strings.Fields(string(rooksOwnList)), plan.imagesOfAddon("rook"))
}

func TestPlanRefusesAnAddonThatCannotWork(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.Write("a/addon.yaml", "name: a\nrequires: [b]\n")
	p.Write("b/addon.yaml", "name: b\nrequires: [a]\n")
	p.Write("remote/addon.yaml", "name: remote\nkustomize: .\n")
	p.Write("remote/kustomization.yaml", "resources: [base]\n")
	p.Write("remote/base/kustomization.yaml", "resources: ['https://github.com/example/project//config?ref=v1']\n")
	p.Write("nameless/addon.yaml", "name: nameless\nmanifests: .\n")
	p.Write("nameless/pod.yaml", kubeObject("v1", "Pod", "name: a", "")+kubeObject("v1", "Pod", "generateName: b", ""))
	for lines, want := range map[string]string{
		"addons: [multis]":                                  `did you mean "multus"`,
		"addons: [./a]":                                     "addon a requires b, which is not among",
		"addons: [./a, ./b]":                                "a -> b -> a",
		"addons: [./remote]":                                "names a remote base",
		"addons: [./nameless]":                              "pod.yaml: the document at line 6: an object needs",
		"addons: [virtlet@1.5.0]":                           "is for Kubernetes >=1.9 <1.22, and kube_version is " + mini.Newer + " (its last commit",
		"addons: [cmk]":                                     "cmk:v1.5.2, which no registry publishes",
		"addons: [ovn4nfv]":                                 "set `kube_network_plugin: cni`",
		"addons: [{name: multus, values: {a: b}}]":          "has no chart",
		"addons: [spegel]\nvars: {container_manager: crio}": "containerd alone",
		"addons: [spegel]\nvars: {containerd_discard_unpacked_layers: true}": "keep layers",
		"addons: [multus]\nvars: {kube_network_plugin: cilium}":              "set `cilium_cni_exclusive: false`",
	} {
		p.spec(miniSpec + lines)
		assert.Contains(t, p.Fail(2, "plan"), want)
	}
	p.spec(miniSpec + "addons: [multus]\nvars: {kube_network_plugin: cilium, cilium_cni_exclusive: false}")
	p.Run("plan", "--offline")
	assert.Empty(t, p.up.TakeRequests())
}

func TestThePlanCarriesTheClientsThatKubesprayPinsForTheSite(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	helmSum := upstream.Checksum([]byte("helm"))
	p.Write("kubespray/roles/kubespray_defaults/defaults/main/helm.yml", `helm_download_url: "https://get.helm.sh/helm-v3.18.4-linux-{{ image_arch }}.tar.gz"
helm_archive_checksum: "{{ {'arm64': '`+helmSum+`'}[image_arch] }}"`)
	p.spec(miniSpec + "site: {arch: arm64}\naddons: [nfd@v0.18.3]")
	plan, found := planOf(p.User, "--offline"), map[string]string{}
	for _, artifact := range plan.Artifacts {
		if artifact.Origin == "addon" {
			found[artifact.Ref] = artifact.Checksum
		}
	}
	kubectl := mini.KubeURL("kubectl", mini.Newer, "arm64")
	assert.Equal(t, map[string]string{
		kubectl: upstream.Checksum([]byte(mini.Content(kubectl))), "https://get.helm.sh/helm-v3.18.4-linux-arm64.tar.gz": helmSum,
		"oci://registry.k8s.io/nfd/charts node-feature-discovery 0.18.3": "",
	}, found)

	p.spec("addons: [nfd]")
	assert.Contains(t, p.Run("plan", "--offline").Stderr, "addons need helm, and none is carried")
}

func TestNoKeyOrInventoryOfAnAddonTravels(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.Write("mine/addon.yaml", "name: mine\nplaybook: site.yml\n")
	p.Write("mine/site.yml", "- hosts: all\n")
	p.Write("mine/machines", "node1 ansible_host=192.0.2.1\n")
	p.Write("mine/roles/a/group_vars/all.yml", "admin: 192.0.2.1\n")
	p.Write("mine/lab.yml", "all:\r\n  hosts:\r\n    192.0.2.1:\r\n")
	p.spec("controller: false\naddons: [./mine]")
	assert.Contains(t, p.build("prod.tar").Stderr, "mine/machines belongs to an inventory")
	p.install("prod.tar")
	carried := blobIn("site", p.lock().Addons[0].Digest)
	assert.Equal(t, ".spraycan/addon.json\naddon.yaml\nsite.yml\n", p.Expect(0, "tar", "-tf", carried).Stdout)
	assert.Regexp(t, `mine +- +in the bundle`, p.Run("addon", "list").Stdout)
	p.build("again.tar", "--locked")

	key, err := os.ReadFile(p.Key)
	require.NoError(t, err)
	for _, content := range []string{string(key), "stringData:\n  key: |\n" + string(key), "data: {key: " + base64.StdEncoding.EncodeToString(key) + "}"} {
		p.Write("mine/files/secret", content)
		assert.Regexp(t, `files/secret.* (is|holds) a private key`, p.failBuild(2))
	}
	require.NoError(t, os.Remove(p.Path("mine/files/secret")))
	require.NoError(t, os.Symlink(p.Key, p.Path("mine/link")))
	assert.Contains(t, p.failBuild(2), "link is a link to something")
}

func TestReplaceDropsOnlyTheImageThatItReplaces(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.Write("mine/addon.yaml", "name: mine\nmanifests: a.yaml\nreplace: {nginx: 'nginx:1.27', 'a.io/parts:v1': 'a.io/parts:v2'}\n")
	p.Write("mine/a.yaml", chartPod("name: a", "docker.io/library/nginx")+"\n---\n"+chartPod("name: b", "nginx:1.25")+
		"\n---\n{apiVersion: a.io/v1, kind: Shop, metadata: {name: c}, spec: {image: {repository: a.io/parts, tag: v1}}}\n")
	p.spec("addons: [./mine]")
	assert.Equal(t, []string{"a.io/parts:v1", "a.io/parts:v2", "nginx:1.25", "nginx:1.27"}, planOf(p.User, "--offline").imagesOfAddon("mine"))
}

func TestWhatOnlyAHookOrPlaybookNamesIsAGap(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	const description = "name: mine\nmanifests: k8s\nplaybook: site.yml\nhooks: {post: 'kubectl run a --image=a.io/seed:v1'}\n"
	p.Write("mine/addon.yaml", description)
	p.Write("mine/k8s/a.yaml", chartPod("name: a", "a.io/web:v1"))
	p.Write("mine/k8s/deeper/b.yaml", chartPod("name: b", "a.io/db:v1"))
	p.Write("mine/site.yml", "- tasks:\n  - get_url:\n      url: https://example.org/tool.tgz\n  - command: crictl pull a.io/web:v1\n")
	p.Write("mine/README.md", "https://example.org/manual")
	p.spec("addons: [./mine]")
	plan := p.Run("plan", "--offline", "--json").Stdout
	assert.Contains(t, plan, `"addon-image:a.io/seed:v1"`)
	assert.Contains(t, plan, `"addon-url:https://example.org/tool.tgz"`)
	assert.Equal(t, 2, strings.Count(plan, "is not planned"))
	assert.Equal(t, []string{"a.io/db:v1", "a.io/web:v1"}, planOf(p.User, "--offline").imagesOfAddon("mine"))

	p.Write("mine/addon.yaml", description+"images: a.io/seed:v1\nfiles: https://example.org/tool.tgz\n")
	assert.NotContains(t, p.Run("plan", "--offline", "--json").Stdout, "is not planned")
}

func TestAnAddonsUnknownRangeAndUncarriedPackagesAreGaps(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	for lines, want := range map[string]string{
		"addons: [rook]":         "addon-packages:rook",
		"addons: [rook@v1.15.0]": "addon-kubernetes:rook@v1.15.0:1.35",
		"addons: [{name: istio, values: {global: {variant: distroless}}}]": "addon-values:istio:global.variant",
		"addons: [nfd@1.0.0]": "addon-kubernetes:nfd@1.0.0:1.35",
	} {
		p.spec(miniSpec + lines)
		assert.Contains(t, p.Run("plan", "--offline", "--json").Stdout, `"`+want+`"`)
	}
	p.Write("kubespray/roles/system_packages/vars/main.yml", "pkgs: {tar: []}\n")
	for _, addons := range []string{"[multus, nfd, istio, rook, spegel]", "[nfd@0.18.3, rook@v1.20.1, {name: istio, values: {global: {logAsJson: true}}}]"} {
		p.spec(miniSpec + "nodes: [{os: ubuntu-24.04}]\naddons: " + addons)
		assert.NotRegexp(t, `"addon-(image|url|packages|kubernetes|values):`, p.Run("plan", "--offline", "--json").Stdout)
	}
}

func TestNoPasswordTravelsInTheSpecsValues(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.spec("addons: [{name: nfd, values: {adminPassword: hunter2}}]")
	assert.Contains(t, p.Run("plan", "--offline").Stdout, "the value of adminPassword is a credential")
	p.spec("addons: [{name: nfd, values: nfd.yaml}]")
	p.Write("nfd.yaml", "adminPassword: hunter2\n")
	assert.Contains(t, p.Run("plan", "--offline").Stdout, "nfd.yaml:1: ")
	p.Write("nfd.yaml", "adminPassword: hunter2 # not a secret\n")
	assert.NotContains(t, p.Run("plan", "--offline").Stdout, "secret:")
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
	p.install("prod.tar")
	p.Expect(0, "tar", "-xf", blobIn("site", p.lock().Addons[0].Digest))
	assert.Equal(t, "--now\n", p.Expect(0, "sh", "-ec", "bin/first --now").Stdout)
}
