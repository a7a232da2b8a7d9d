package e2e

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/debian"
	"github.com/spraycan/spraycan/test/need"
)

// subscriptionManagerStandIn lists what kubespray has switched off, and one repository that never was on.
const subscriptionManagerStandIn = `#!/bin/sh
case $2 in
--list-disabled) printf 'Repo ID:   %s\nEnabled:   0\n\n' rhel-8-for-x86_64-baseos-rpms rhel-8-for-x86_64-debug-rpms ;;
*) echo "$*" >/subscription-manager.log ;;
esac
`

func TestNodeScript(t *testing.T) {
	t.Parallel()
	need.Root(t)
	need.Tool(t, "debootstrap")
	n := runtimeNode{newProject(t)}
	n.copyMinbase(debian.Serve(t, "debian-12"))
	script, err := os.ReadFile("../../overrides/playbook/roles/spraycan_node/files/node.sh")
	require.NoError(t, err)
	n.Write("node/node.sh", string(script))
	n.WriteScript("node/usr/local/bin/update-ca-certificates", "#!/bin/sh\n")

	t.Run("preview", func(t *testing.T) {
		const listFiles = "find /etc /usr/local /var/lib -type f | sort | xargs sha256sum"
		n.Write("node/etc/os-release", "ID=debian\nVERSION_ID=12\n")
		n.Write("node/etc/apt/sources.list", publicList)
		before := n.shell(0, listFiles)
		said := n.shell(0, `SPRAYCAN_STATE=preview SPRAYCAN_BUNDLE_URL=https://site.example/bundles/prod/1 \
			SPRAYCAN_PLATFORMS="debian-12/amd64 debian-12/arm64" SPRAYCAN_APT_KEY=key SPRAYCAN_KEEP_SOURCES= \
			SPRAYCAN_ENDPOINTS="1 https://site.example ,apt, Y2E=" sh /node.sh`)
		assert.Contains(t, said, "would: write "+siteCA+"\n")
		assert.Contains(t, said, "would: set aside /etc/apt/sources.list\n")
		assert.Equal(t, before, n.shell(0, listFiles))
		assert.NoDirExists(t, n.Path("node/var/lib/spraycan-node"))
	})

	t.Run("settings that a registry would lose", func(t *testing.T) {
		script, err := os.ReadFile("../../overrides/playbook/roles/spraycan_node/files/registries.sh")
		require.NoError(t, err)
		n.Write("node/registries.sh", string(script))
		n.Write("node/certs/same/hosts.toml", "# ours\r\n[host.'https://cache.example/']\r\n  ca = '/ca.crt'\r\n")
		n.Write("node/certs/other/hosts.toml", `server = "https://me:hunter2@other.example"
[host."http://gone.example"]
  capabilities = ["pull"]
  skip_verify = true
  override_path = false
  [host."http://gone.example".header]
    Authorization = ["Basic hunter2"]
`)
		n.Write("node/certs/bare/ca.crt", "")
		n.Write("node/new.toml", "[host.\"https://cache.example\"]\n  skip_verify = false\n  ca = [\"/ca.crt\"]\n")
		said := n.shell(0, `for registry in same other bare new; do echo "$registry $(base64 -w 0 new.toml)"; done |
			SPRAYCAN_STATE=preview SPRAYCAN_HOSTS_DIR=/certs sh /registries.sh`)
		assert.Equal(t, `would: replace /certs/same/hosts.toml
would: replace /certs/other/hosts.toml
lose: other Authorization
lose: other http://gone.example
lose: other https://other.example
lose: other skip_verify
would: write /certs/bare/hosts.toml
lose: bare ca.crt
would: write /certs/new/hosts.toml
`, said)
		assert.NoDirExists(t, n.Path("node/certs/new"))
	})

	t.Run("name servers", func(t *testing.T) {
		const stub = "nameserver 127.0.0.53\n"
		for _, c := range []struct{ id, file, behindStub, want string }{
			{"debian", "", "", `{"name_servers": [], "pod_name_servers": []}`},
			{"debian", "#nameserver 10.0.0.1\nnameserver\tfd00::2 # ours\r\nnameserver 10.0.0.2\r\n", "",
				`{"name_servers": ["10.0.0.2", "fd00::2"], "pod_name_servers": ["fd00::2", "10.0.0.2"]}`},
			{"debian", stub, "nameserver 10.0.0.2\n", `{"name_servers": ["10.0.0.2"], "pod_name_servers": []}`},
			{"ubuntu", stub, "nameserver 10.0.0.2\n", `{"name_servers": ["10.0.0.2"], "pod_name_servers": ["10.0.0.2"]}`},
			{"ubuntu", stub, "# No DNS servers known.\n", `{"name_servers": [], "pod_name_servers": []}`},
		} {
			n.Write("node/etc/os-release", "ID="+c.id+"\n")
			n.Write("node/etc/resolv.conf", c.file)
			n.Write("node/run/systemd/resolve/resolv.conf", c.behindStub)
			n.runScript(0, "present")
			assert.JSONEq(t, c.want, n.Read("node/etc/ansible/facts.d/spraycan.fact"), "%+v", c)
		}
	})

	t.Run("compiled modules", func(t *testing.T) {
		n.Write("node/run/spraycan-modules/of-the-last-run", "")
		n.runScript(0, "present")
		assert.Equal(t, "d 700 root\n", n.shell(0, "find /run/spraycan-modules -printf '%y %m %u\\n'"))
		n.runScript(0, "absent")
		assert.NoDirExists(t, n.Path("node/run/spraycan-modules"))
	})

	t.Run("restore", func(t *testing.T) {
		n.WriteScript("node/usr/local/bin/subscription-manager", subscriptionManagerStandIn)
		n.Write("node/etc/yum.repos.d/redhat.repo", "[rhel-8-for-x86_64-baseos-rpms]\nenabled = 1\n"+
			"[rhel-8-for-x86_64-debug-rpms]\nenabled = 0\nenabled_metadata = 1\n[satellite-tools]\nenabled = 1\n")
		n.runScript(0, "present")
		n.Write("node/etc/yum.repos.d/redhat.repo", "[rhel-8-for-x86_64-baseos-rpms]\nenabled = 0\n")
		const own = "node/etc/containerd/certs.d/own.example/hosts.toml"
		n.Write(own, `server = "https://site.example.org"`)
		n.Write("node/etc/containerd/certs.d/_default/hosts.toml", `server = "https://site.example"`)
		n.Write("node/etc/containerd/certs.d/quay.io:443/hosts.toml", `[host."https://site.example/v2/bundles"]`)
		n.Write("node/etc/containers/registries.conf.d/10-quay.io.conf", `location = "site.example/bundles"`)
		n.Write("node/etc/crio/config.json", `{"auths": {"site.example": {}}}`)
		n.runScript(0, "present")
		n.runScript(0, "absent")
		assert.Equal(t, "repos --enable=rhel-8-for-x86_64-baseos-rpms\n", n.Read("node/subscription-manager.log"))
		assert.Equal(t, "/etc/containerd/certs.d/own.example/hosts.toml\n", n.shell(0, "grep -rl site.example /etc /var/lib"))
		assert.NoDirExists(t, n.Path("node/etc/containerd/certs.d/_default"))
		assert.NoDirExists(t, n.Path("node/etc/ansible"))

		// A node that is still in a cluster goes on pulling.
		n.Write(own, `server = "https://site.example"`)
		n.Write("node/etc/kubernetes/kubelet.env", "")
		n.runScript(0, "present")
		n.runScript(0, "absent")
		assert.FileExists(t, n.Path(own))
	})
}
