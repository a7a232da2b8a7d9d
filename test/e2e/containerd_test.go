package e2e

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/harness"
	"github.com/spraycan/spraycan/test/mini"
	"github.com/spraycan/spraycan/test/need"
)

const hostsTemplate = "roles/container-engine/containerd/templates/hosts.toml.j2"

// These write what kubespray's template does with the keys that the overrides use.
const (
	hostTables = `
{% for mirror in item.mirrors %}
[host."{{ mirror.host }}"]
capabilities = {{ mirror.capabilities | to_json }}
skip_verify = {{ mirror.skip_verify | default(false) | to_json }}
override_path = {{ mirror.override_path | default(false) | to_json }}
{% for key, value in (mirror.header | default({})).items() %}
header.{{ key }} = ["{{ value }}"]
{% endfor %}
{% endfor %}
`
	hostsWithServer    = `server = "{{ item.server if item.server is defined else 'https://' ~ item.prefix }}"` + hostTables
	hostsWithoutServer = `server = "https://{{ item.prefix }}"` + hostTables
)

// pullByCRI asks as the kubelet does.
func pullByCRI(socket, image string) error {
	field1 := func(content []byte) []byte {
		return append(binary.AppendUvarint([]byte{0x0a}, uint64(len(content))), content...)
	}
	message := field1(field1([]byte(image))) // PullImageRequest{image: ImageSpec{image}}
	frame := append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...)
	transport := &http.Transport{Protocols: new(http.Protocols), DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}}
	transport.Protocols.SetUnencryptedHTTP2(true)
	defer transport.CloseIdleConnections()
	response, err := (&http.Client{Transport: transport}).Post("http://cri/runtime.v1.ImageService/PullImage", "application/grpc", bytes.NewReader(frame))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err := io.ReadAll(response.Body); err != nil || response.Trailer.Get("Grpc-Status") == "0" {
		return err
	}
	return errors.New(response.Header.Get("Grpc-Message") + response.Trailer.Get("Grpc-Message"))
}

// startContainerd runs one that reads certs.d, and returns its socket. SSL_CERT_FILE stands for the system's store.
func (g *airGap) startContainerd(site *harness.Site) string {
	dir, err := os.MkdirTemp("", "containerd") // A socket's path must be short.
	require.NoError(g.T, err)
	g.T.Cleanup(func() { os.RemoveAll(dir) })
	g.Env = append(g.Env, "SSL_CERT_FILE="+site.CA)
	g.start("containerd", "--config", g.Write("containerd.toml", fmt.Sprintf(`version = 2
root = "%[1]s/root"
state = "%[1]s/state"
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
grpc.address = "%[1]s/sock"
[plugins."io.containerd.grpc.v1.cri"]
containerd.snapshotter = "native"
cni.conf_dir = "%[1]s/cni"
registry.config_path = %[2]q
`, dir, g.Path("certs.d"))))
	return dir + "/sock"
}

// SPRAYCAN_TEST_KUBESPRAY may name a whole release, whose own template is then used.
func TestContainerdPullsUpstreamNamesFromTheSite(t *testing.T) {
	need.Root(t)
	need.Tool(t, "containerd")
	need.Tool(t, "skopeo")
	for name, c := range map[string]struct {
		template string
		flags    []string
		login    bool
	}{
		"TLS and a login":           {hostsWithServer, nil, true},
		"plain HTTP":                {hostsWithServer, []string{"--plain-http"}, false},
		"a template with no server": {hostsWithoutServer, nil, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newMiniProject(t)
			if release := os.Getenv("SPRAYCAN_TEST_KUBESPRAY"); release != "" && c.template == hostsWithServer {
				c.template = p.Expect(0, "cat", release+"/"+hostsTemplate).Stdout
			}
			p.Write("kubespray/"+hostsTemplate, c.template)
			p.Write("hosts.ini", "[kube_control_plane]\nnode\n")
			p.build("prod.tar")
			site := p.Serve(p.Path("prod.tar"), c.flags...)
			site.Stop()
			if c.login {
				closeSite(p.User)
			}
			p.Run("overrides", "-i", "hosts.ini", "--dir", "run")
			playbook(p.User, "-e", "@run/overrides.yml", p.Write("hosts.yml", `- hosts: localhost
  gather_facts: false
  vars: {ansible_pipelining: true}
  tasks:
    - file: {path: "{{ playbook_dir }}/certs.d/{{ item.prefix }}", state: directory, mode: "0755"}
      loop: "{{ containerd_registries_mirrors }}"
    - template: {src: run/kubespray/`+hostsTemplate+`, dest: "{{ playbook_dir }}/certs.d/{{ item.prefix }}/hosts.toml"}
      loop: "{{ containerd_registries_mirrors }}"
`))
			checkPulls(t, newAirGap(p.User), site, p.locked("registry.k8s.io/pause:3.10").Digest)
		})
	}
}

func checkPulls(t *testing.T, gap *airGap, site *harness.Site, digest string) {
	const pause = "registry.k8s.io/pause"
	gap.start(gap.Binary, "serve", "--listen", site.Address)
	socket := gap.startContainerd(site)
	ctr := func(namespace string, args ...string) []string {
		return append([]string{"ctr", "--address", socket, "-n", namespace, "images"}, args...)
	}
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.NoError(t, pullByCRI(socket, pause+":3.10"))
	}, patience, 100*time.Millisecond)
	require.NoError(t, pullByCRI(socket, pause+"@"+digest))
	assert.Contains(t, gap.expect(0, ctr("k8s.io", "list")...).Stdout, digest)
	for i, image := range []string{pause + ":3.10", pause + "@" + digest} {
		pulled := gap.expect(0, ctr(fmt.Sprint("empty", i), "pull", "--snapshotter", "native", "--hosts-dir", "certs.d", image)...)
		assert.Contains(t, pulled.Stdout, digest)
	}
	for i, path := range []string{"/", "/bundles/prod/1/"} {
		gap.expect(0, "skopeo", "copy", "--insecure-policy", "--src-creds", "nodes:"+password, fmt.Sprint("--src-tls-verify=", strings.HasPrefix(site.URL, "https")),
			"docker://"+site.Address+path+pause+":3.10", fmt.Sprint("dir:copy", i))
	}

	missing := []string{pause + ":0.1", "unknown.example.org/team/app:1"}
	for _, image := range missing {
		begin := time.Now()
		assert.ErrorContains(t, pullByCRI(socket, image), "not found")
		assert.Less(t, time.Since(begin), 20*time.Second, "no timeout has to pass")
	}
	assert.Zero(t, gap.attemptsToLeave())
	assert.EventuallyWithT(t, func(t *assert.CollectT) {
		status := gap.Exec(gap.Command(gap.Binary, "status", "--json")).Stdout
		assert.Contains(t, status, missing[0])
		assert.Contains(t, status, missing[1])
	}, patience, 200*time.Millisecond)

	// Without the mirrors there is an attempt, and it is counted.
	gap.expect(1, ctr("bare", "pull", pause+":3.10")...)
	assert.NotZero(t, gap.attemptsToLeave())
}

// These stand in for kubespray's templates.
const (
	crioRegistry = `[[registry]]
prefix = "{{ item.prefix }}"
location = "{{ item.location }}"
insecure = {{ item.insecure | default(false) | lower }}
blocked = {{ item.blocked | default(false) | lower }}
{% for mirror in item.mirrors | default([]) %}
[[registry.mirror]]
location = "{{ mirror.location }}"
{% endfor %}
`
	crioLogins = `{% set login = crio_registry_auth[0] %}
{"auths": {"{{ login.registry }}": {"auth": "{{ (login.username ~ ':' ~ login.password) | b64encode }}"} } }
`
)

// Skopeo reads registries.conf with the library that CRI-O pulls with.
func TestCrioRegistriesLeadToTheSite(t *testing.T) {
	t.Parallel()
	need.Root(t)
	need.Tool(t, "skopeo")
	p := newMiniProject(t)
	p.Write("prod/hosts.ini", mini.Inventory)
	p.Write("kubespray/roles/container-engine/cri-o/templates/registry.conf.j2", crioRegistry)
	p.Write("kubespray/roles/container-engine/cri-o/templates/config.json.j2", crioLogins)
	p.spec(miniSpec + "vars: {container_manager: crio}")
	p.build("prod.tar")
	site := p.Serve(p.Path("prod.tar"))
	site.Stop()
	p.Write("prod/group_vars/all.yml", `crio_registries:
  - {prefix: quay.io/calico, location: quay.io/calico, blocked: true, mirrors: [{location: "127.0.0.1:1/cache"}]}
`)
	closeSite(p.User)
	// The mirror is down, and the site comes first.
	p.Run("overrides", "-i", "prod", "--dir", "run", "--mirror", "127.0.0.1:2")
	files := evaluated[string](p.User, "spraycan_crio_files", "-i", "prod/hosts.ini", "--limit", "cp1")["cp1"]
	var conf string
	for line := range strings.Lines(files) {
		name, encoded, _ := strings.Cut(strings.TrimSpace(line), " ")
		content, err := base64.StdEncoding.DecodeString(encoded)
		require.NoError(t, err)
		if name == "crio/config.json" {
			p.Write("auth.json", string(content))
		} else {
			conf += string(content)
		}
	}
	assert.Contains(t, files, "\ncontainers/registries.conf.d/10-quay.io_calico.conf ")
	assert.Contains(t, conf, "127.0.0.1:1/cache")
	p.Write(".config/containers/registries.conf", conf)
	p.Env = append(p.Env, "SSL_CERT_FILE="+site.CA)
	gap := newAirGap(p.User)
	gap.start(p.Binary, "serve", "--listen", site.Address)
	inspect := func(image string) harness.Result {
		return gap.Exec(gap.command("skopeo", "--registries-conf", ".config/containers/registries.conf", "inspect", "--authfile", "auth.json", "--no-tags", "docker://"+image))
	}
	require.Eventually(t, func() bool { return inspect("registry.k8s.io/pause:3.10").Code == 0 }, patience, 100*time.Millisecond)
	calico := inspect("quay.io/calico/node:v3.31.5")
	assert.Contains(t, calico.Stdout, p.locked("quay.io/calico/node:v3.31.5").Digest, calico.Stderr)
	assert.Contains(t, inspect("ghcr.io/absent/app:1").Stderr, site.Address)
	assert.Zero(t, gap.attemptsToLeave())
}
