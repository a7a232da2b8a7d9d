//go:build linux

package sandbox

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fileio"
	"github.com/spraycan/spraycan/test/debian"
	"github.com/spraycan/spraycan/test/need"
)

// systemdRoot returns a real Debian with systemd and ip, which Prepare makes once.
func systemdRoot(t *testing.T) string {
	need.Root(t)
	path := filepath.Join(need.Downloads(t, "sandbox"), "root.tar")
	if _, err := os.Stat(path); err == nil {
		return path
	}
	archive := debian.Serve(t, "debian-12")
	minbase, err := archive.Minbase()
	require.NoError(t, err)
	pack := exec.Command("tar", "--create", "--numeric-owner", "--directory", minbase, ".")
	base, err := pack.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, pack.Start())
	const script = `echo "deb [check-valid-until=no] $ARCHIVE bookworm main" >/etc/apt/sources.list &&
		apt-get update -o Acquire::Languages=none &&
		apt-get install -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io \
		systemd-sysv iproute2 && rm -r /var/lib/apt/lists /var/cache/apt /usr/share/locale /usr/share/doc`
	var log bytes.Buffer
	err = fileio.WriteAtomic(path, 0o644, func(result io.Writer) error {
		return Prepare(t.Context(), t.TempDir(), base, script, []string{"ARCHIVE=" + archive.URL}, result, &log)
	})
	require.NoError(t, err, log.String())
	_, _ = io.Copy(io.Discard, base)
	require.NoError(t, pack.Wait())
	return path
}

func shell(t *testing.T, m *Machine, script string) (string, error) {
	output, err := m.Command(t.Context(), "bash", "-ec", script).CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

func mustShell(t *testing.T, m *Machine, script string) string {
	t.Helper()
	output, err := shell(t, m, script)
	require.NoError(t, err, output)
	return output
}

func TestMachines(t *testing.T) {
	root := systemdRoot(t)
	dir := t.TempDir()
	g, err := Open(dir)
	require.NoError(t, err)
	defer func() {
		require.NoError(t, g.Close())
		left, err := os.ReadDir(dir)
		require.NoError(t, err)
		assert.Empty(t, left)
	}()
	node, err := g.Boot(t.Context(), Spec{
		Name: "node", Address: netip.MustParseAddr("192.0.2.10"), Root: root,
		Files: []File{{Path: "/opt/new/note", Content: []byte("hello"), Mode: 0o600}},
	})
	require.NoError(t, err)

	t.Run("its files are its own", func(t *testing.T) {
		assert.Equal(t, "node\nroot 755\nroot 600\nroot 4755",
			mustShell(t, node, "hostname; stat -c '%U %a' /opt/new /opt/new/note /usr/bin/su"))
		require.NoError(t, node.WriteFile(t.Context(), "/srv/a b/c", strings.NewReader("text"), 0o640))
		assert.Equal(t, "text640", mustShell(t, node, "cat '/srv/a b/c'; stat -c %a '/srv/a b/c'"))
	})

	t.Run("its root is not the host's", func(t *testing.T) {
		assert.Equal(t, []string{"0", fmt.Sprint(node.rootID), "65536"},
			strings.Fields(mustShell(t, node, "cat /proc/self/uid_map")))
		assert.Empty(t, mustShell(t, node, "find /proc/sys/vm /proc/sys/fs -writable -not -path '*/mqueue/*'"))
		mustShell(t, node, "test ! -e "+dir)
	})

	t.Run("its systemd can limit a service", func(t *testing.T) {
		const limits = "-p MemoryMax=64M -p TasksMax=7 -p CPUQuota=20% -p AllowedCPUs=0"
		mustShell(t, node, "systemd-run --unit limited -p Type=exec "+limits+" sleep 100")
		want := map[string]string{"memory.limit_in_bytes": "67108864", "pids.max": "7", "cpu.cfs_quota_us": "20000"}
		if isCgroupV2() {
			want = map[string]string{
				"memory.max": "67108864", "pids.max": "7", "cpu.max": "20000 100000", "cpuset.cpus": "0",
			}
		}
		for file, value := range want {
			read := "find /sys/fs/cgroup -path '*/limited.service/" + file + "' -exec cat {} +"
			assert.Equal(t, value, mustShell(t, node, read), file)
		}
	})

	t.Run("it reaches the gateway, and that is no attempt", func(t *testing.T) {
		listener, err := g.Listen(8080)
		require.NoError(t, err)
		defer listener.Close()
		mustShell(t, node, ": </dev/tcp/192.0.2.1/8080")
		assert.Empty(t, g.Attempts())
	})

	t.Run("it does not reach the host's loopback", func(t *testing.T) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		defer listener.Close()
		output, _ := shell(t, node, ": </dev/tcp/"+strings.Replace(listener.Addr().String(), ":", "/", 1))
		assert.Contains(t, output, "refused")
	})

	t.Run("attempts fail at once, and name the pod", func(t *testing.T) {
		mustShell(t, node, `in="nsenter --net=/run/netns/pod"; ip netns add pod
			ip link add veth0 type veth peer name eth0 netns pod
			ip address add 10.233.64.1/24 dev veth0; ip link set veth0 up; echo 1 >/proc/sys/net/ipv4/ip_forward
			$in ip address add 10.233.64.7/24 dev eth0; $in ip link set eth0 up
			$in ip route add default via 10.233.64.1`)
		require.NoError(t, g.Route(netip.MustParsePrefix("10.233.64.0/24"), node))
		mustShell(t, node, "! getent hosts Files.example.com")
		const inPod = "getent hosts pod.example.com; : </dev/tcp/198.51.100.8/80"
		output, _ := shell(t, node, "nsenter --net=/run/netns/pod bash -c '"+inPod+"'")
		assert.Contains(t, output, "unreachable")
		want := []string{
			"node 192.0.2.10 files.example.com", "node 10.233.64.7 pod.example.com", "node 10.233.64.7 198.51.100.8:80",
		}
		assert.EventuallyWithT(t, func(t *assert.CollectT) {
			assert.Equal(t, want, describe(g.Attempts()))
		}, 10*time.Second, 20*time.Millisecond)
	})

	t.Run("it starts again after a reboot", func(t *testing.T) {
		mustShell(t, node, "touch /run/before")
		_, _ = shell(t, node, "systemctl reboot --force --force")
		assert.Eventually(t, func() bool {
			_, err := shell(t, node, "systemctl is-active basic.target; test ! -e /run/before; test -e /opt/new/note")
			return err == nil
		}, time.Minute, 200*time.Millisecond)
	})

	t.Run("a stopped machine runs nothing", func(t *testing.T) {
		require.NoError(t, node.Stop())
		assert.ErrorContains(t, node.Command(t.Context(), "true").Run(), "not running")
	})
}

func describe(attempts []Attempt) []string {
	var lines []string
	for _, a := range attempts {
		target := a.Name
		if target == "" {
			target = a.To.String()
		}
		lines = append(lines, fmt.Sprint(a.Machine, " ", a.From, " ", target))
	}
	return slices.Compact(lines)
}
