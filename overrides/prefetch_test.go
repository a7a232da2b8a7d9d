package overrides_test

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/overrides"
	"github.com/spraycan/spraycan/test/need"
)

// prefetchVars has the variables of kubespray that the role reads. Each host has a directory of its own.
const prefetchVars = `
dir: "{{ playbook_dir }}/{{ inventory_hostname }}"
download_defaults:
  {container: false, enabled: false, unarchive: false, owner: %q, mode: "0755", groups: [kube_node],
   username: ops, password: hunter2, force_basic_auth: true}
downloads:
  tool: {enabled: true, unarchive: true, url: "%s/tool.tar", dest: "{{ dir }}/tool.tar", checksum: "{{ checksum }}"}
  disabled: {enabled: false, url: "%[2]s/none", dest: "{{ dir }}/none", checksum: ""}
  others: {enabled: true, container: true, repo: example.org/etcd, tag: "1", groups: [etcd]}
  present: {enabled: true, container: true, repo: docker.io/library/nginx, tag: "1"}
  odd: {enabled: true, container: true, repo: "example.org/a b'$(false)", tag: "1"}
  pinned: {enabled: true, container: true, repo: example.org/pinned, tag: "1", sha256: abc}
checksum: "sha256:{{ wrong_checksum | default('%x') }}"
kubeadm_images: {}
image_pull_command: "sh -c 'echo \"$0\" >>{{ dir }}/pulled; exit {{ pull_status | default(0) }}'"
skip_downloads: false
download_container: true
download_run_once: "{{ inventory_hostname == 'cached' }}"
download_force_cache: false
download_localhost: false
download_always_pull: false
download_validate_certs: true
container_manager: containerd
proxy_env: {}
ansible_connection: local
ansible_become: false
ansible_python_interpreter: "{{ ansible_playbook_python }}"
`

// prefetchHosts has a blank line after each batch of the play.
const prefetchHosts = `[kube_node]
good
damaged wrong_checksum=abababababababababababababababababababababababababababababababab
unpulled pull_status=1

cached
beside

skips-first skip_downloads=True
after

before
skips-last skip_downloads=True

[kube_control_plane]
good`

// downloadStandIn has the task files of kubespray's role download that the prefetch runs.
func downloadStandIn() fstest.MapFS {
	files := map[string]string{
		"play.yml": `- {hosts: all, serial: [3, 2], gather_facts: false,
   roles: [{role: download, when: "not skip_downloads"}]}`,
		"hosts":                              prefetchHosts,
		"tree/roles/download/tasks/main.yml": "- debug: {msg: 'left to kubespray: {{ inventory_hostname }}'}",
		"tree/roles/download/tasks/prep_download.yml": "- set_fact: {docker_images: {stdout: 'nginx:1,'}}",
		"tree/roles/download/tasks/prep_kubeadm_images.yml": `- run_once: true
  set_fact: {kubeadm_images: {proxy: {enabled: true, container: true, repo: example.org/proxy, tag: v1}}}`,
	}
	standIn := fstest.MapFS{}
	for name, content := range files {
		standIn[name] = &fstest.MapFile{Data: []byte(content + "\n")}
	}
	return standIn
}

func TestRealAnsiblePrefetchesAndLeavesFailuresToKubespray(t *testing.T) {
	playbook := need.Tool(t, "ansible-playbook")
	var archive bytes.Buffer
	packer := tar.NewWriter(&archive)
	require.NoError(t, packer.AddFS(fstest.MapFS{"tool": {Data: []byte("the tool"), Mode: 0o644}}))
	require.NoError(t, packer.Close())
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" || r.URL.Path != "/tool.tar" {
			t.Errorf("a request for %s with the password %q", r.URL, password)
		}
		_, _ = w.Write(archive.Bytes())
	}))
	defer site.Close()
	me, err := user.Current()
	require.NoError(t, err)
	dir := t.TempDir()
	files := downloadStandIn()
	vars := fmt.Appendf(nil, prefetchVars, me.Username, site.URL, sha256.Sum256(archive.Bytes()))
	files["group_vars/all.yml"] = &fstest.MapFile{Data: vars}
	require.NoError(t, os.CopyFS(dir, files))
	require.NoError(t, os.CopyFS(dir+"/kit", overrides.Playbook()))

	run := exec.Command(playbook, "-vv", "-i", "hosts", "-e", "spraycan_images=site/", "play.yml")
	run.Dir = dir
	run.Env = append(os.Environ(), "HOME="+dir, "LC_ALL=C.UTF-8", "ANSIBLE_PIPELINING=true", "no_proxy=*",
		"ANSIBLE_ROLES_PATH="+filepath.Join(dir, "kit", overrides.PrefetchRoles)+":"+dir+"/tree/roles")
	printed, err := run.CombinedOutput()
	output := string(printed)
	require.NoError(t, err, output)

	require.FileExists(t, dir+"/good/tool")
	pulled, err := os.ReadFile(dir + "/good/pulled")
	require.NoError(t, err)
	want := []string{"example.org/a b'$(false):1", "example.org/pinned@sha256:abc", "example.org/proxy:v1"}
	require.ElementsMatch(t, want, strings.Split(strings.TrimSpace(string(pulled)), "\n"))
	require.NotContains(t, output, "left to kubespray: good")
	for _, host := range []string{"damaged", "unpulled", "cached", "beside", "after", "before"} {
		require.Contains(t, output, "left to kubespray: "+host)
	}
	require.NotContains(t, output, "left to kubespray: skips")
	require.NoFileExists(t, dir+"/damaged/tool.tar")
	require.NoDirExists(t, dir+"/cached")
	require.NotContains(t, output, "hunter2")
}
