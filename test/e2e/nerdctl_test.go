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
	"github.com/spraycan/spraycan/test/upstream"
)

// nerdctlPull pulls as nerdctl 2.0 to 2.2 does, and returns the output. Those add :443 to a registry before they ask
// containerd's library for its hosts.toml, and so does this, with ctr. SPRAYCAN_TEST_NERDCTL may name the real one.
func (g *airGap) nerdctlPull(socket, namespace, hostsDir, image string) harness.Result {
	common := []string{"--address", socket, "--namespace", namespace}
	flags := []string{"--snapshotter", "native", "--hosts-dir", hostsDir}
	if nerdctl := os.Getenv("SPRAYCAN_TEST_NERDCTL"); nerdctl != "" {
		args := append(append([]string{nerdctl, "--data-root", g.Path("nerdctl")}, common...), flags...)
		result := g.Exec(g.command(append(args, "pull", image)...))
		result.Stdout += result.Stderr
		return result
	}
	args := append(append([]string{"ctr"}, common...), "images", "pull")
	return g.Exec(g.command(append(append(args, flags...), strings.Replace(image, "/", ":443/", 1))...))
}

// writeHostsFiles has the node role's script write each kit's registries into KIT.d.
func writeHostsFiles(p *project, kits ...string) {
	var plays string
	for _, kit := range kits {
		plays += fmt.Sprintf(`- hosts: localhost
  gather_facts: false
  vars_files: [%[1]s/overrides.yml]
  tasks:
    - command: {cmd: "sh %[1]s/roles/spraycan_node/files/registries.sh", stdin: "{{ spraycan_hosts_files }}"}
      environment: {SPRAYCAN_STATE: present, SPRAYCAN_HOSTS_DIR: %[1]s.d}
`, kit)
	}
	playbook(p.User, "-e", "ansible_pipelining=true", p.Write("hosts.yml", plays))
}

func TestNerdctlFindsEachRegistrysOwnEntry(t *testing.T) {
	t.Parallel()
	need.Root(t)
	need.Tool(t, "containerd")
	registry := need.Tool(t, "docker-registry")
	const pause = "registry.k8s.io/pause:3.10"
	p := newMiniProject(t)
	p.Write("kubespray/"+hostsTemplate, hostsWithServer)
	p.Write("hosts.ini", "[kube_control_plane]\nnode\n")
	p.spec(miniSpec + "external: [127.0.0.2]\nimages: {platforms: all}")
	p.build("prod.tar")
	digest := p.locked(pause).Digest
	p.install("prod.tar")

	second := harness.New(t)
	second.Run("install", p.Path("prod.tar"), "--pub", p.Pub, "--address", "127.0.0.3:8444", "--no-start")
	p.Run("overrides", "-i", "hosts.ini", "--dir", "plain")
	p.Run("overrides", "-i", "hosts.ini", "--dir", "mirrored", "--mirror", "https://127.0.0.3:8444,ca="+second.Path("site/ca.crt"))
	p.Run("overrides", "-i", "hosts.ini", "--dir", "published", "--registry", "https://127.0.0.2/k8s")
	writeHostsFiles(p, "plain", "mirrored", "published")

	// A later bundle has other content under the same tag.
	other, err := upstream.Index("other", "linux/amd64")
	require.NoError(t, err)
	_, err = p.up.Push(pause, other)
	require.NoError(t, err)
	p.build("other.tar", "-f", p.Write("other/spraycan.yaml", "name: other\nextra: {images: ["+pause+"]}\n"+p.up.Spec()))
	p.install("other.tar")

	gap := newAirGap(p.User)
	gap.start(p.Binary, "serve", "--site", second.Path("site"))
	// This registry is the published one, and the external one.
	p.Expect(0, need.Tool(t, "openssl"), "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=registry",
		"-addext", "subjectAltName=IP:127.0.0.2", "-keyout", "registry.key", "-out", "registry.crt")
	gap.start(registry, "serve", p.Write("registry.yml", `{version: 0.1, log: {level: error}, storage: {inmemory: {}},
  http: {addr: "127.0.0.2:443", tls: {certificate: registry.crt, key: registry.key}}}`))
	trusted := p.Write("all.crt", p.Read("site/ca.crt")+second.Read("site/ca.crt")+p.Read("registry.crt"))
	socket := gap.startContainerd(&harness.Site{CA: trusted})
	gap.await(p.Binary, "publish", "--site", second.Path("site"), "--registry", "https://127.0.0.2/k8s")

	check := func(name, kit, image string) {
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			pulled := gap.nerdctlPull(socket, name, kit+".d", image)
			assert.Zero(t, pulled.Code, pulled.Stderr)
			assert.Contains(t, pulled.Stdout, digest)
		}, patience, 100*time.Millisecond, name)

		// Without the entries for port 443, the pull goes by _default.
		p.Expect(0, "sh", "-c", `cp -r "$1.d" "$2" && rm -r "$2"/*:443`, "sh", kit, name+".before")
		before := gap.nerdctlPull(socket, name+"-before", name+".before", image)
		assert.NotContains(t, before.Stdout, digest, name)
		t.Logf("%s, without the entries: exit %d, %s", name, before.Code, before.Stdout+before.Stderr)
	}
	// The first site is down.
	check("external", "plain", "127.0.0.2/k8s/"+pause)
	check("mirror", "mirrored", pause)
	check("registry", "published", pause)
	gap.start(p.Binary, "serve")
	check("bundle", "plain", pause)
	assert.Zero(t, gap.attemptsToLeave())
}
