package e2e

import (
	"cmp"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/layout"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/harness"
	"github.com/spraycan/spraycan/test/mini"
	"github.com/spraycan/spraycan/test/need"
	"github.com/spraycan/spraycan/test/upstream"
)

// playbook runs real Ansible, requires success, and returns its output.
func playbook(u *harness.User, args ...string) string {
	u.T.Helper()
	command := u.Command(need.Tool(u.T, "ansible-playbook"), args...)
	command.Env = append(command.Env, "ANSIBLE_ROLES_PATH="+u.Path("run/kubespray/roles"), "LC_ALL=C.UTF-8")
	result := u.Exec(command)
	require.Zero(u.T, result.Code, result.Stdout+result.Stderr)
	return result.Stdout
}

// evaluated has real Ansible evaluate an expression for each host, with the tree's defaults and the overrides in run/.
func evaluated[T any](u *harness.User, expression string, args ...string) map[string]T {
	u.T.Helper()
	// Only the role's variables are taken, so that none of its tasks can run here.
	require.NoError(u.T, os.RemoveAll(u.Path("show")))
	for _, dir := range []string{"defaults", "vars"} {
		require.NoError(u.T, os.CopyFS(u.Path("show/roles/variables/"+dir), os.DirFS(u.Path("run/kubespray/roles/kubespray_defaults/"+dir))))
	}
	u.Write("show/show.yml", `- hosts: all
  gather_facts: false
  connection: local
  roles: [variables]
  tasks:
    - copy:
        dest: "{{ playbook_dir }}/{{ inventory_hostname }}.json"
        content: >-
          {{ (`+expression+`) | to_json }}
      vars: {ansible_python_interpreter: "{{ ansible_playbook_python }}"}
`)
	playbook(u, append(args, "-e", "@run/overrides.yml", "show/show.yml")...)
	files, err := filepath.Glob(u.Path("show/*.json"))
	require.NoError(u.T, err)
	values := map[string]T{}
	for _, file := range files {
		var value T
		require.NoError(u.T, json.Unmarshal([]byte(u.Read("show/"+filepath.Base(file))), &value))
		values[strings.TrimSuffix(filepath.Base(file), ".json")] = value
	}
	return values
}

type download struct {
	Container                bool
	URL, Checksum, Repo, Tag string
}

const enabledDownloads = "downloads.values() | selectattr('enabled') | list"

// requireServed fetches a file as get_url would, and returns its content.
func requireServed(t *testing.T, site *harness.Site, d download) string {
	t.Helper()
	path, onSite := strings.CutPrefix(d.URL, site.URL)
	require.True(t, onSite, d.URL)
	status, content := site.Get(path)
	require.Equal(t, http.StatusOK, status, d.URL)
	require.Equal(t, d.Checksum, upstream.Checksum([]byte(content)), d.URL)
	return content
}

// privateRegistry runs Debian's docker-registry behind a password, which the user's Docker config has.
func privateRegistry(u *harness.User) (address string, login remote.Option) {
	t, address := u.T, u.FreeAddress()
	dockerLogin(u, address, "builder", "open-sesame")
	u.Start(u.Command(need.Tool(t, "docker-registry"), "serve", registryConfig(u, address, "builder", "open-sesame")), "registry.log")
	require.Eventually(t, func() bool {
		response, err := http.Get("http://" + address + "/v2/")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusUnauthorized
	}, patience, 20*time.Millisecond)
	return address, remote.WithAuth(&authn.Basic{Username: "builder", Password: "open-sesame"})
}

// standIn gives upstream something for each need of a real tree, and puts the files' checksums into the tree.
// It returns the spec's upstreams.
func standIn(u *harness.User, needs []manifests.Need) string {
	const tables = "kubespray/roles/kubespray_defaults/vars/main/checksums.yml"
	files := upstream.Start()
	u.T.Cleanup(files.Close)
	address, login := privateRegistry(u)
	checksums, registries := u.Read(tables), map[string]string{}
	for _, n := range needs {
		switch n.Kind {
		case manifests.KindFile:
			checksums = strings.ReplaceAll(checksums, n.Checksum, files.AddFile(n.Ref, []byte(mini.Content(n.Ref))))
		case manifests.KindImage:
			image, err := layout.ParseImage(n.Ref)
			require.NoError(u.T, err)
			index, err := upstream.Index(image.String(), "linux/amd64", "linux/arm64")
			require.NoError(u.T, err)
			tag, err := name.NewTag(address + "/" + image.String())
			require.NoError(u.T, err)
			require.NoError(u.T, remote.WriteIndex(tag, index, login))
			registries[image.Registry] = "http://" + address + "/" + image.Registry
		}
	}
	u.Write(tables, checksums)
	spec := files.Spec()
	for from, to := range registries {
		spec += "  " + from + ": " + to + "\n"
	}
	return spec
}

// SPRAYCAN_TEST_KUBESPRAY may name a whole v2.31.0, to use in place of its variables alone.
func TestRealKubesprayDownloadsFromTheSite(t *testing.T) {
	t.Parallel()
	need.Tool(t, "ansible-playbook")
	tree := cmp.Or(os.Getenv("SPRAYCAN_TEST_KUBESPRAY"), need.Shared(t, "kubespray/fixtures/v2.31.0"))
	u := harness.New(t)
	u.Expect(0, "cp", "-R", tree, "kubespray")
	u.Expect(0, "chmod", "-R", "u+w", "kubespray")
	require.NoError(t, os.CopyFS(u.Path("prod/group_vars"), os.DirFS(filepath.Join(tree, "inventory/sample/group_vars"))))
	u.Write("prod/hosts.ini", "[kube_control_plane]\nintel\n[etcd]\nintel\n[kube_node]\narm\n")
	const spec = `name: prod
kubespray: {version: v2.31.0, source: ./kubespray}
inventories: [prod]
nodes: [{arch: amd64}, {arch: arm64}]
controller: false
vars: {helm_enabled: yes}
` + waiveOS
	u.Write("spraycan.yaml", spec)
	var plan struct{ Artifacts []manifests.Need }
	require.NoError(t, json.Unmarshal([]byte(u.Run("plan", "--json", "--offline").Stdout), &plan))
	site := u.Serve(u.Build(spec + standIn(u, plan.Artifacts)))
	u.Run("overrides", "-i", "prod", "--dir", "run")

	// The overrides were made without the facts, and without the group that the playbooks derive.
	u.Write("facts.ini", `[k8s_cluster]
intel ansible_architecture=x86_64 ansible_system=Linux
arm ansible_architecture=aarch64 ansible_system=Linux
`)
	hosts := evaluated[struct {
		Downloads []download
		Mirrors   []struct {
			Prefix  string
			Mirrors []struct{ Host string }
		}
	}](u, "{'downloads': "+enabledDownloads+", 'mirrors': containerd_registries_mirrors}", "-i", "prod/hosts.ini", "-i", "facts.ini")

	for host, arch := range map[string]string{"intel": "amd64", "arm": "arm64"} {
		roots := map[string]string{}
		for _, entry := range hosts[host].Mirrors {
			roots[entry.Prefix] = strings.TrimPrefix(entry.Mirrors[0].Host, site.URL)
		}
		var files, images []string
		for _, d := range hosts[host].Downloads {
			if !d.Container {
				url := "https://" + strings.TrimPrefix(d.URL, site.URL+"/bundles/prod/1/files/")
				assert.Equal(t, mini.Content(url), requireServed(t, site, d))
				files = append(files, url)
				continue
			}
			image, err := layout.ParseImage(d.Repo + ":" + d.Tag)
			require.NoError(t, err)
			index, err := upstream.Index(image.String(), "linux/amd64", "linux/arm64")
			require.NoError(t, err)
			want, err := index.RawManifest()
			require.NoError(t, err)
			_, got := site.Get(roots[image.Registry] + "/" + image.Repository + "/manifests/" + image.Tag)
			assert.Equal(t, string(want), got, image)
			images = append(images, image.Name())
		}
		assert.Regexp(t, "/linux/"+arch+"/kubelet .*/helm-v[0-9.]+-linux-"+arch, strings.Join(files, " "))
		assert.Contains(t, images, "registry.k8s.io/pause")
		t.Logf("%s: %d files and %d images", arch, len(files), len(images))
	}
}
