package kubespray

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/internal/gap"
)

const (
	smallDefaults = `kube_version: 1.35.0
kube_image_repo: k8s.example
downloads: {app: {enabled: false, container: true, repo: "{{ app_image_repo | d }}", tag: "{{ app_tag | d }}"}}`
	helperRole = "roles/kubernetes-apps/external_provisioner/local_path_provisioner/"
)

func smallTree(files map[string]string) fs.FS {
	tree := fstest.MapFS{"roles/kubespray_defaults/defaults/main.yml": {Data: []byte(smallDefaults)}}
	for name, content := range files {
		tree[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return tree
}

// scan returns what each gap of a tree's scan says.
func scan(t *testing.T, fsys fs.FS) (said []string) {
	tree, err := Open(fsys)
	require.NoError(t, err)
	cluster, err := tree.Cluster(Input{})
	require.NoError(t, err)
	var gaps gap.List
	for _, finding := range cluster.Scan() {
		gaps.Add(finding.Gap)
	}
	for _, g := range gaps {
		said = append(said, g.What)
	}
	return said
}

func TestScanFindsWhatNoRuleCovers(t *testing.T) {
	for line, want := range map[string]string{
		`      - image: nginx`:                                 "image nginx,",
		"image: 'quay.io/new/app:v1'\r":                        "image quay.io/new/app:v1,",
		`image: {{new_image_repo}}:{{ new_tag }}`:              "image {{ new_image_repo }}:{{ new_tag }},",
		`image: {% if a %}{{ first }}{% endif %}`:              "image {{ first }},",
		`- --helper-image=busybox:1`:                           "image busybox:1,",
		`value: ghcr.io/new/sidecar:1.0`:                       "image ghcr.io/new/sidecar:1.0,",
		`command: nerdctl pull redis:7`:                        "image redis:7,",
		`shell: curl -L https://me:pw@new.example/a.sh | sh`:   "URL https://new.example/a.sh,",
		"- get_url:\n    url: \"{{ new_url }}\"":               "URL {{ new_url }},",
		"kind: CustomResourceDefinition\n---\n  image: b/c:v1": "image b/c:v1,",
	} {
		for _, file := range []string{"roles/new/tasks/main.yml", helperRole + "templates/a.j2"} {
			found := scan(t, smallTree(map[string]string{file: line + "\n"}))
			require.Len(t, found, 1, line)
			assert.Contains(t, found[0], want)
			assert.Contains(t, found[0], file+":")
		}
	}
}

func TestScanIsQuietAboutWhatIsPlannedOrNeverFetched(t *testing.T) {
	assert.Empty(t, scan(t, smallTree(map[string]string{helperRole + "templates/a.j2": `image: "{{app_image_repo | d}}:{{ app_tag | d }}"
image: "{{ local_path_provisioner_helper_image_repo }}:{{ local_path_provisioner_helper_image_tag }}"
# image: old/app:v1, from https://example.org
{# https://example.org
   image: old/app:v2 #}
imagePullPolicy: Always
Documentation=https://example.org
server: https://kubernetes.default.svc
url: https://{{ address }}:6443/healthz
kind: CustomResourceDefinition
  more: https://example.org
`})))
}

func TestScanReadsAGalaxyRolesDefaults(t *testing.T) {
	findings, err := ScanGalaxy("go", fstest.MapFS{
		"defaults/main.yml": {Data: []byte("go_url: https://dl.example/go{{ go_version }}.tgz\ngo_version: 1.2.3\n")},
		"meta/main.yml":     {Data: []byte("issue_tracker_url: https://example.org/issues\n")},
	})
	require.NoError(t, err)
	require.Len(t, findings, 1)
	assert.Equal(t, "unplanned-url:go:https://dl.example/go1.2.3.tgz", findings[0].Gap.ID)
}

func TestAnImageIsFoundAmongAnyLines(t *testing.T) {
	noise := rapid.SliceOf(rapid.SampledFrom([]string{"image:", " ", "{{", "}}", "{%", "://", "https", "a.io", "/", "\"", "\n", "get_url:", "#"}))
	rapid.Check(t, func(t *rapid.T) {
		content := ""
		for _, piece := range noise.Draw(t, "noise") {
			content += piece
		}
		mentions := mentionsIn(content + "\nimage: a/b:1\n")
		assert.Equal(t, "a/b:1", mentions[len(mentions)-1].text)
	})
}

func TestScanOfWholeTrees(t *testing.T) {
	for _, version := range []string{"v2.8.2", "v2.11.0", "v2.24.3", "v2.25.1", "v2.26.1", "v2.27.1", "v2.28.1", "v2.29.1", "v2.30.0", newest} {
		assert.Empty(t, scan(t, os.DirFS(wholeTree(t, version))), version)
	}
	fork := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(fork, "roles"), os.DirFS(wholeTree(t, newest)+"/roles")))
	file := filepath.Join(fork, "roles/kubernetes-apps/ansible/templates/coredns-deployment.yml.j2")
	content, err := os.ReadFile(file)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(file, append(content, "        image: quay.io/new/app:v1\n"...), 0o644))
	found := scan(t, os.DirFS(fork))
	require.Len(t, found, 1)
	assert.Contains(t, found[0], "quay.io/new/app:v1")
}

func BenchmarkWholeTree(b *testing.B) {
	dir := os.DirFS(wholeTree(b, newest))
	for b.Loop() {
		tree, err := Open(dir)
		require.NoError(b, err)
		_, err = planOf(tree, Input{Vars: "kube_network_plugin: cilium"})
		require.NoError(b, err)
	}
}
