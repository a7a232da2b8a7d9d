package imagescan

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/test/need"
)

func refsOf(images []Image) (refs []string) {
	for _, image := range images {
		refs = append(refs, image.Ref)
	}
	slices.Sort(refs)
	return slices.Compact(refs)
}

func imagesOfAddon(t *testing.T, name string) (images []Image) {
	files, err := filepath.Glob(filepath.Join(need.Shared(t, "addons"), name, "*.y*ml"))
	require.NoError(t, err)
	for _, file := range files {
		manifest, err := os.ReadFile(file)
		require.NoError(t, err)
		found, err := Images(manifest)
		require.NoError(t, err, file)
		images = append(images, found...)
	}
	return images
}

func TestRealAddonsGiveExactlyTheirImages(t *testing.T) {
	const multus, storage = "ghcr.io/k8snetworkplumbingwg/multus-cni:", "registry.k8s.io/sig-storage/csi-"
	inConfigMap := []string{
		storage + "provisioner:v6.2.0", storage + "attacher:v4.12.0", storage + "resizer:v2.1.0", storage + "snapshotter:v8.5.0",
		storage + "node-driver-registrar:v2.17.0", "quay.io/cephcsi/cephcsi:v3.17.0", "quay.io/csiaddons/k8s-sidecar:v0.14.0",
	}
	for addon, want := range map[string][]string{
		"multus-v4.3.0":  {multus + "snapshot", multus + "snapshot-thick"},
		"virtlet-v1.5.1": {"mirantis/virtlet"},
		"ovn4nfv-v6.0.0": {"docker.io/integratedcloudnative/ovn4nfv-k8s-plugin:v6.0.0", "docker.io/integratedcloudnative/ovn-images:v2.3.0"},
		"rook-v1.20.6":   append([]string{"docker.io/rook/ceph:v1.20.6", "quay.io/ceph/ceph:v20.2.4", "quay.io/cephcsi/ceph-csi-operator:v1.0.4"}, inConfigMap...),
		"kud": {
			"localhost:5000/cmk:v1.4.1", "quay.io/kubernetes_incubator/node-feature-discovery:v0.4.0",
			"integratedcloudnative/ovn4nfv-k8s-plugin:0.9.0", "integratedcloudnative/multus:v3.4.1-tp",
		},
	} {
		assert.ElementsMatch(t, want, refsOf(imagesOfAddon(t, addon)), addon)
	}
	rook := imagesOfAddon(t, "rook-v1.20.6")
	assert.Contains(t, rook, Image{Ref: "quay.io/ceph/ceph:v20.2.4", Document: "CephCluster/rook-ceph", Path: "spec.cephVersion.image"})
	assert.ElementsMatch(t, inConfigMap, refsOf(slices.DeleteFunc(rook, func(i Image) bool { return !strings.HasPrefix(i.Document, "ConfigMap/") })))
}

func TestImagesAreFoundWhereverTheyAreKept(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("ab", 32)
	for body, want := range map[string]string{
		"spec: {jobTemplate: {spec: {template: {spec: {initContainers: [{image: busybox}]}}}}}": "busybox at spec.jobTemplate.spec.template.spec.initContainers[0].image",
		"spec: {ephemeralContainers: [{image: '${IMAGE}'}]}":                                    "${IMAGE} at spec.ephemeralContainers[0].image",
		"spec: {volumes: [{image: {reference: a/model}}]}":                                      "a/model at spec.volumes[0].image.reference",
		"spec: {image: 'redis:7'}":                                                              "redis:7 at spec.image",
		"spec: {images: {cache: 'redis:7.2'}}":                                                  "redis:7.2 at spec.images.cache",
		"data: {oauth: 'quay.io/a/proxy:v7'}":                                                   "quay.io/a/proxy:v7 at data.oauth",
		"spec: {images: [nginx]}":                                                               "nginx at spec.images[0]",
		"spec: {image: {registry: quay.io, repository: a/b, tag: 1.10}}":                        "quay.io/a/b:1.10 at spec.image",
		"spec: {agent: {repository: a/b, tag: v1, digest: '" + digest[1:] + "'}}":               "a/b:v1" + digest + " at spec.agent",
		"spec: {driver: {repository: nvcr.io/nvidia, image: driver, version: '535'}}":           "nvcr.io/nvidia/driver:535 at spec.driver",
		"spec: {baseImage: quay.io/a/b, version: v2}":                                           "quay.io/a/b:v2 at spec",
		"spec: {image: 'quay.io/a/b:v1', version: v2}":                                          "quay.io/a/b:v1 at spec.image",
		"spec: {image: {name: a/b, tag: v1}}":                                                   "a/b:v1 at spec.image",
		"env: [{name: RELATED_IMAGE_PROXY, value: 'envoy:1'}]":                                  "envoy:1 at env[0].value",
		"env: [{name: SIDECAR, value: 'a/b:v1'}]":                                               "a/b:v1 at env[0].value",
		"args: [start, --helper-image, busybox, --config, a]":                                   "busybox at args[2]",
		"args: ['--reloader=quay.io/a/b:v1" + digest + "']":                                     "quay.io/a/b:v1" + digest + " at args[0]",
		"args: ['--solver-image=busybox']":                                                      "busybox at args[0]",
		`command: [sh, -c, "# was a/b:v0\nrun --image busybox now"]`:                            "busybox at command[2]",
		`data: {pod.yaml: "kind: Pod\nspec:\n  containers:\n  - image: busybox"}`:               "busybox at data.pod.yaml.spec.containers[0].image",
		`data: {c.json: '{"sidecar": {"image": "a/b", "tag": "v1"}}'}`:                          "a/b:v1 at data.c.json.sidecar",
		`data: {c.toml: "[a]\nsandbox_image = \"pause:3\""}`:                                    "pause:3 at data.c.toml",
		`data: {t: "{{ if .A }}\n- image: busybox:1.28\n{{ end }}"}`:                            "busybox:1.28 at data.t",
		"data: {scan.repository: a.io/team/scan, scan.tag: '0.7'}":                              "a.io/team/scan:0.7 at data.scan.repository",
		"env: [{name: INIT_IMAGE_REPOSITORY, value: a/b}, {name: INIT_VERSION, value: v1}]":     "a/b:v1 at env.INIT_IMAGE_REPOSITORY",
		"args: [--db-image=db, --db-image-registry=a.io, --db-image-tag=2]":                     "a.io/db:2 at args.--db-image",
		"data: {RELATED_IMAGE_DB_NAME: db, RELATED_IMAGE_DB: 'db:11.8'}":                        "db:11.8 at data.RELATED_IMAGE_DB",
		"x: &x {image: a}\nspec: {containers: [{<<: *x, name: b}]}":                             "a at spec.containers[0].image",
	} {
		found, err := Images([]byte("kind: Thing\nmetadata: {name: it}\n" + body))
		if assert.NoError(t, err) && assert.NotEmpty(t, found, body) {
			last := found[len(found)-1]
			assert.Equal(t, want, last.Ref+" at "+last.Path)
			assert.Equal(t, "Thing/it", last.Document)
			assert.Len(t, refsOf(found), 1, body)
		}
	}
}

func TestLookalikesAreNoImages(t *testing.T) {
	for _, manifest := range []string{
		"data: {a: 'https://example.org/a/b:1', b: 'redis:6379', c: 'db.example.org:5432', d: 'kube-system/dns:53', e: '10.0.0.0/8:80'}",
		"data: {image: 'https://example.org/disk', imageRegistry: 'quay.io/a', IMAGE_SERVICE: 'images:8080', proxyImage: 'example.org:5000'}",
		"data: {pullImage: always, useImage: 'true', image: img/logo.png, imagePullPolicy: IfNotPresent, imageFormat: '2'}",
		"args: ['--taint=example.org/gpu:NoSchedule', '--listen=0.0.0.0:80', '--csi=unix:///csi/csi.sock', '-v', '/a/b:/c', --pull-image, --v=2]",
		"env: [{name: DB_PASSWORD, value: 'a.b/c:hunter2'}, {name: OPTIONS, value: '--token=a.b/c:hunter2'}]",
		"kind: Secret\nstringData: {image: 'a.b/c:hunter2'}",
		"metadata: {labels: {image: a}}\nstatus: {image: 'a/b:v0'}",
		"spec: {containers: [{image: auto}, {image: null}], source: {repository: 'https://example.org/a.git', tag: v1}}",
		`data: {values: '{"pilot": {"image": "pilot"}}', pod: "containers:\n- image: '{{ .Image }}'"}`,
		"kind: CustomResourceDefinition\nspec: {properties: {image: {type: string, example: 'a/b:v1', enum: ['a/b:v1']}, containers: {image: a}}}",
		"data: {chart.repository: charts.example.org/a/b, chart.version: 1.0.0, gitRepo: team/app, gitTag: v1, imageRegistry: a.io, imageTag: v1}",
		"---\n# nothing\n---\n",
	} {
		found, err := Images([]byte(manifest))
		assert.NoError(t, err)
		assert.Empty(t, found, manifest)
	}
}

func TestWhatIsSwitchedOffOrHasNoTagIsUnused(t *testing.T) {
	for body, reason := range map[string]string{
		"spec: {gds: {enabled: false, repository: a.io/b, image: fs, version: '2'}}":   switchedOff,
		"spec: {gds: {enable: False, helper: {image: 'a.io/b:1'}}}":                    switchedOff,
		`data: {c.yaml: "proxy:\n  disabled: true\n  image: a.io/b:1"}`:                switchedOff,
		"spec: {vgpu: {enabled: true, repository: '', image: manager, version: ''}}":   noRepository,
		"env: [{name: A, value: b}, {name: DB_IMAGE_REPOSITORY, value: a.io/team/db}]": noTag,
		"spec: {driver: {repository: a.io/b, image: driver}}":                          noTag,
		"args: [--default-base-image=quay.io/a/b]":                                     noTag,
		`data: {pod.yaml.example: "containers: [{image: 'a.io/b:1'}]"}`:                inExample,
		"spec: {baseImage: quay.io/a/b}":                                               noTag,
	} {
		found, err := Search([]byte("kind: Thing\n" + body))
		require.NoError(t, err)
		assert.Empty(t, found.Images, body)
		if assert.Len(t, found.Unused, 1, body) {
			assert.Equal(t, reason, found.Unused[0].Reason, body)
		}
	}
	found, err := Images([]byte("data: {enabled: 'false', image: 'a.io/b:1'}\nspec: {image: 'a.io/c:1', tls: {enabled: false}}"))
	require.NoError(t, err)
	assert.Equal(t, []string{"a.io/b:1", "a.io/c:1"}, refsOf(found))
}

func TestATagInAnotherObjectHidesNoImage(t *testing.T) {
	found, err := Images([]byte("kind: A\nspec: {helperImage: busybox}\n---\nkind: B\nspec: {initImage: 'busybox:1.36'}"))
	require.NoError(t, err)
	assert.Equal(t, []string{"busybox", "busybox:1.36"}, refsOf(found))
}

func TestAnEarlierLockHasNoBareWordOfEmbeddedSettings(t *testing.T) {
	found, err := Search([]byte(`data: {c.yaml: "driver: {repository: a.io/b, image: driver}"}`))
	require.NoError(t, err)
	assert.Len(t, found.Unused, 1)
	assert.Empty(t, found.Written())
}

func TestSectionsInheritARegistryAndATag(t *testing.T) {
	found, err := Search([]byte(`data: {images.yaml: "{base: a.io/team, parts: {loader: {image: noble, tag: v9, match: [{image: el9}]}}}"}`))
	require.NoError(t, err)
	assert.Equal(t, []string{"a.io/team/el9:v9", "a.io/team/noble:v9"}, refsOf(found.Images))
	assert.Equal(t, []string{"noble:v9"}, refsOf(found.Written()))
}

func TestASecretGivesItsImagesAndNothingElse(t *testing.T) {
	for key, value := range map[string]string{
		"SIDECAR_IMAGE": "a.io/sidecar:1", "helper": "a.io/sidecar:1", "config.yaml": "pod:\n  image: a.io/sidecar:1\n  password: a.io/b:1.2",
		"runner.toml": "token = \"a.io/b:1.2\"\nhelper_image = \"a.io/sidecar:1\"",
		"password":    "a.io/b:1.2", "login": "team/admin:1.2", "image": "hunter2", "IMAGE": "a.io/b:hunter2", "key.der": "\x00\xff{[\n",
	} {
		encoded := base64.StdEncoding.EncodeToString([]byte(value))
		for _, content := range []string{fmt.Sprintf("data: {%s: %s}", key, encoded), fmt.Sprintf("stringData: {%s: %q}", key, value)} {
			found, err := Search([]byte("kind: Secret\n" + content))
			require.NoError(t, err)
			assert.Empty(t, found.Written())
			if strings.Contains(value, "sidecar") {
				assert.Equal(t, []string{"a.io/sidecar:1"}, refsOf(found.Images), content)
			} else {
				assert.Empty(t, slices.Concat(found.Images, found.Unused), content)
			}
		}
	}
}

func TestListsAndSchemaDefaults(t *testing.T) {
	found, err := Images([]byte("\ufeff" + strings.ReplaceAll(`{"apiVersion": "v1", "kind": "List", "items": [
	{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": [{"image": "a"}]}}]}
---
kind: CustomResourceDefinition
metadata: {name: b}
spec: {properties: {image: {default: "quay.io/a/b:v1"}}}
`, "\n", "\r\n")))
	require.NoError(t, err)
	assert.Equal(t, []Image{
		{Ref: "a", Document: "Pod/a", Path: "spec.containers[0].image"},
		{Ref: "quay.io/a/b:v1", Document: "CustomResourceDefinition/b", Path: "spec.properties.image.default"},
	}, found)
}

func TestBombsAndBrokenTextAreRefused(t *testing.T) {
	lists, merges := "a0: &a0 [x]\n", "a0: &a0 {x: y}\n"
	for i := 1; i < 30; i++ {
		earlier := strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9)
		lists += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, earlier)
		merges += fmt.Sprintf("a%d: &a%d {<<: [%s]}\n", i, i, earlier)
	}
	for _, bomb := range []string{lists, merges, fmt.Sprintf("data: {a: %q}", lists), "&a {b: *a}", "&a {<<: *a}", strings.Repeat("[", 999) + strings.Repeat("]", 999)} {
		_, err := Images([]byte(bomb))
		assert.ErrorIs(t, err, errTooLarge, "%.40s", bomb)
	}
	_, err := Images([]byte("a: 1\n b: ["))
	assert.ErrorContains(t, err, "line 2")
}

func TestPlantedImagesAndNothingElseAreFound(t *testing.T) {
	images := rapid.StringMatching(`(quay\.io|registry\.example:5000|docker\.io)(/[a-z]{1,6}){2,3}:v[0-9]\.[0-9]{1,2}`)
	decoys := rapid.StringMatching(`https://[a-z]{3}\.org(:[0-9]{2})?/[a-z]{1,5}|[a-z]{1,6}(\.[a-z]{2,3})?:[0-9]{2,5}|/[a-z]{1,5}/[a-z]{1,5}|[a-z ]{0,12}`)
	encoders := rapid.SampledFrom([]func(any) ([]byte, error){json.Marshal, yaml.Marshal})
	rapid.Check(t, func(t *rapid.T) {
		encode := func(value any) []byte {
			data, err := encoders.Draw(t, "encoder")(value)
			require.NoError(t, err)
			return data
		}
		planted := rapid.SliceOfDistinct(images, rapid.ID).Draw(t, "images")
		var items []any
		for _, image := range planted {
			colon, decoy := strings.LastIndex(image, ":"), decoys.Draw(t, "decoy")
			value := rapid.SampledFrom([]any{
				map[string]any{"containers": []any{map[string]string{"image": image, "name": decoy}}},
				map[string]any{"env": []any{map[string]string{"name": "A", "value": image}, map[string]string{"name": "B", "value": decoy}}},
				map[string]any{"args": []string{decoy, "--sidecar=" + image, "--to=" + decoy}},
				map[string]string{"repository": image[:colon], "tag": image[colon+1:], "note": decoy},
			}).Draw(t, "form")
			for range rapid.IntRange(0, maxEmbedding-1).Draw(t, "embeddings") {
				value = map[string]any{"data": map[string]string{"file": string(encode(value)), "other": decoy}}
			}
			items = append(items, value)
		}
		found, err := Images(encode(map[string]any{"kind": "Thing", "spec": items}))
		require.NoError(t, err)
		assert.ElementsMatch(t, planted, refsOf(found))
	})
}
