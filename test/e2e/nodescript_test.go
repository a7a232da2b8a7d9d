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
