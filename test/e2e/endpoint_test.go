package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/harness"
	"github.com/spraycan/spraycan/test/need"
)

// password has what a shell, Jinja, YAML, TOML, a URL, apt and dnf would each make something of.
const password = `{{ hunter2 }} "a" 'b' \n@c:d/$arch #é%41`

// closeSite has the user's site ask for the login "nodes".
func closeSite(u *harness.User) {
	u.Run("access", "add", "nodes", "--password-file", u.Write("password.txt", "\ufeff"+password+"\r\n"))
	require.NoError(u.T, os.Chmod(u.Path("password.txt"), 0o600))
}

// assertNoPassword looks for the password in clear, and as basic auth has it.
func assertNoPassword(t *testing.T, output string) {
	t.Helper()
	assert.NotContains(t, output, "hunter2")
	assert.NotContains(t, output, encodedLogin)
}

const encodedLogin = "bm9kZXM6e3sgaHVudGVy" // "nodes:{{ hunter"

// readableWithPassword lists the files below some paths that hold the password, and that all may read.
func readableWithPassword(u *harness.User, paths ...string) string {
	found := u.Exec(u.Command("find", append(paths, "-type", "f", "-perm", "-o=r", "-exec", "grep", "-lF", "-e", "hunter2", "-e", encodedLogin, "{}", "+")...))
	require.Empty(u.T, found.Stderr, "a path that is not searched proves nothing")
	return found.Stdout
}

// newMirror is a second site with a bundle of the project, its own CA, and the same login. It also returns its flag.
func (p *project) newMirror(t *testing.T, bundle string) (*harness.User, *harness.Site, string) {
	u := harness.New(t)
	// apt gives up on an IP address, whatever the port.
	site := u.ServeAt(strings.Replace(u.FreeAddress(), "127.0.0.1", "127.0.0.2", 1), p.Path(bundle))
	closeSite(u)
	return u, site, fmt.Sprintf("--mirror=%s,ca=%s,user=nodes,password-file=%s", site.URL, site.CA, u.Path("password.txt"))
}

func TestContainerdPullsFromASecondSiteAndFromARegistry(t *testing.T) {
	t.Parallel()
	need.Root(t)
	need.Tool(t, "containerd")
	registry := need.Tool(t, "docker-registry")
	p := newMiniProject(t)
	p.Write("hosts.ini", "[kube_control_plane]\nnode\n")
	p.spec(miniSpec + "images: {platforms: all}")
	p.build("prod.tar")
	// Nothing ever serves the first site.
	p.install("prod.tar")
	second, mirror, mirrorFlag := p.newMirror(t, "prod.tar")
	mirror.Stop()
	p.Run("overrides", "-i", "hosts.ini", "--dir", "mirrored", mirrorFlag)
	p.Run("overrides", "-i", "hosts.ini", "--dir", "published", "--registry", "http://127.0.0.1:5000/k8s,user=nodes,password-file="+second.Path("password.txt"))
	p.Write("hosts.toml.j2", hostsWithServer)
	var plays string
	for _, kit := range []string{"mirrored", "published"} {
		plays += fmt.Sprintf(`- hosts: localhost
  gather_facts: false
  vars_files: [%s/overrides.yml]
  tasks:
    - template: {src: hosts.toml.j2, dest: %q}
      loop: "{{ containerd_registries_mirrors | selectattr('prefix', '==', 'registry.k8s.io') }}"
`, kit, p.Path(kit+".toml"))
	}
	playbook(p.User, "-e", "ansible_pipelining=true", p.Write("hosts.yml", plays))

	gap := newAirGap(p.User)
	gap.start(p.Binary, "serve", "--site", second.Path("site"))
	gap.start(registry, "serve", registryConfig(p.User, "127.0.0.1:5000", "nodes", password))
	socket := gap.startContainerd(mirror)
	pulls := func(kit, image string) {
		p.Write("certs.d/registry.k8s.io/hosts.toml", p.Read(kit+".toml"))
		require.EventuallyWithT(t, func(t *assert.CollectT) { assert.NoError(t, pullByCRI(socket, image)) }, patience, 100*time.Millisecond)
		pulled := gap.Exec(gap.command("ctr", "--address", socket, "-n", kit, "images", "pull", "--snapshotter", "native", "--hosts-dir", "certs.d", image))
		assert.Contains(t, pulled.Stdout, p.locked(image).Digest, pulled.Stderr)
	}
	pulls("mirrored", "registry.k8s.io/pause:3.10")

	dockerLogin(p.User, "127.0.0.1:5000", "nodes", password)
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		published := gap.Exec(gap.command(p.Binary, "publish", "--registry", "http://127.0.0.1:5000/k8s"))
		assert.Zero(t, published.Code, published.Stderr)
	}, patience, 100*time.Millisecond)
	require.NoError(t, os.Remove(p.Path(".docker/config.json")))
	assert.Contains(t, p.Read("mirrored.toml"), "//127.0.0.1:1/")
	assert.NotContains(t, p.Read("published.toml"), "//127.0.0.1:1/", "the registry takes the site's place")
	pulls("published", "registry.k8s.io/kube-proxy:v1.35.4")
	assert.Zero(t, gap.attemptsToLeave())
	// Only what spraycan wrote is searched. The mode of a node's hosts.toml is kubespray's choice.
	for _, dir := range []string{"mirrored", "published", second.Path("site")} {
		p.Expect(0, "grep", "-rqF", "hunter2", dir)
		assert.Empty(t, readableWithPassword(p.User, dir))
	}
}
