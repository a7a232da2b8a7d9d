package e2e

import (
	"encoding/base64"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/debian"
	"github.com/spraycan/spraycan/test/need"
)

// systemctlStandIn answers from /units: "active" lists units, and "containerd" has that unit's properties.
const systemctlStandIn = `#!/bin/sh
echo "$*" >>/systemctl.log
case $1 in
is-active) grep -qx "${3%.service}" /units/active ;;
show) grep -E "^($(echo "$3" | tr , '|'))=" /units/containerd ;;
esac
`

// runtimeNode is a Debian root in which the node role's script runs.
type runtimeNode struct{ *project }

func (n runtimeNode) runScript(code int, state string) string {
	ca := base64.StdEncoding.EncodeToString([]byte("a certificate"))
	return n.Expect(code, "chroot", "node", "env", "-i", "PATH=/usr/local/bin:/usr/bin",
		"SPRAYCAN_STATE="+state, "SPRAYCAN_BUNDLE_URL=https://site.example/bundles/prod/1", "SPRAYCAN_PLATFORMS=",
		"SPRAYCAN_ENDPOINTS=1 https://site.example ,apt, "+ca, "sh", "/node.sh").Stderr
}

func (n runtimeNode) restartCount() int {
	return strings.Count(n.Read("node/systemctl.log"), "restart")
}

func TestNodeRoleEndsNoContainer(t *testing.T) {
	t.Parallel()
	need.Root(t)
	need.Tool(t, "debootstrap")
	n := runtimeNode{newProject(t)}
	n.copyMinbase(debian.Serve(t, "debian-12"))
	script, err := os.ReadFile("../../overrides/playbook/roles/spraycan_node/files/node.sh")
	require.NoError(t, err)
	n.Write("node/node.sh", string(script))
	n.WriteScript("node/usr/local/bin/systemctl", systemctlStandIn)
	n.WriteScript("node/usr/local/bin/update-ca-certificates", "#!/bin/sh\n")

	const safe = "KillMode=process\n"
	for _, c := range []struct {
		name, active, unit string
		namespace          string // of a running shim
		restarts           int
		refusal            string
	}{
		{"Docker by kubespray's unit", "containerd docker", safe + "BoundBy=docker.service", "moby", 0, ""},
		{"Docker by its own unit", "containerd docker", safe, "moby", 0, ""},
		{"CRI-O", "crio", safe, "", 0, ""},
		{"containerd", "containerd kubelet", safe + "RequiredBy=kubelet.service docker.service", "k8s.io", 1, ""},
		{"pods beside Docker", "containerd docker", safe + "RequiredBy=docker.service", "k8s.io", 0, "docker.service"},
		{"shims that die with containerd", "containerd", "KillMode=mixed", "k8s.io", 0, "KillMode=mixed"},
	} {
		n.Write("node/systemctl.log", "")
		n.Write("node/units/active", strings.ReplaceAll(c.active, " ", "\n")+"\n")
		n.Write("node/units/containerd", c.unit+"\nActiveEnterTimestampMonotonic=1\n")
		n.Write("node/proc/7/cmdline", "containerd-shim-runc-v2\x00-namespace\x00"+c.namespace+"\x00")
		if c.refusal != "" {
			assert.Contains(t, n.runScript(1, "present"), c.refusal, c.name)
			assert.Contains(t, n.runScript(1, "present"), "drain this node", c.name)
			// The operator has restarted it.
			n.Write("node/units/containerd", c.unit+"\nActiveEnterTimestampMonotonic=2\n")
		}
		n.runScript(0, "present")
		n.runScript(0, "present")
		assert.FileExists(t, n.Path("node/etc/docker/certs.d/site.example/spraycan.crt"), c.name)
		assert.FileExists(t, n.Path("node/etc/containers/certs.d/site.example/spraycan.crt"), c.name)
		n.runScript(0, "absent")
		assert.Equal(t, c.restarts, n.restartCount(), c.name)
	}
}
