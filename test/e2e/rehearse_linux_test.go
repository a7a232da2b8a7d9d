package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/debian"
	"github.com/spraycan/spraycan/test/harness"
	"github.com/spraycan/spraycan/test/need"
	"github.com/spraycan/spraycan/test/pyindex"
)

// rehearsedPlay looks at the node. With `reach`, it asks for three things that no scan of the tree can know.
const rehearsedPlay = `
- hosts: kube_control_plane
  gather_facts: false
  tasks:
    - name: Look at the node
      raw: >-
        set -ex; test -s /srv/releases/kubelet; test ! -w /proc/sys/vm/swappiness;
        test ! -e /.dockerenv; test ! -e /usr/sbin/policy-rc.d; test ! -e /etc/apt/apt.conf.d/docker-clean;
        test "$(systemctl is-enabled apt-daily.timer)" = masked; test -z "$(systemctl --failed --no-legend)";
        grep -q 'Commandline: .*python3' /var/log/apt/history.log
      when: reach is undefined
    - when: reach is defined
      tags: reach
      ignore_errors: true
      block:
        - name: Fetch a plugin
          get_url: {url: "{{ spraycan_files_url }}/{{ reach }}/plugin.tgz", dest: /srv/plugin.tgz}
        - name: Look for updates
          raw: getent hosts updates.{{ reach }}; sleep 0.3
        - name: Report home
          raw: bash -c 'true </dev/tcp/198.51.100.8/443'; sleep 0.3
`

// rehearsed is a bundle of the miniature tree, with Debian's real packages and a real Ansible.
type rehearsed struct {
	*project
	image string
	// reached counts the connections to the inventory's hosts.
	reached atomic.Int32
}

func newRehearsed(t *testing.T) *rehearsed {
	need.Root(t)
	need.Tool(t, "uv")
	archive := debian.Serve(t, "debian-12")
	r := &rehearsed{project: newMiniProject(t)}
	r.Write("kubespray/cluster.yml", r.Read("kubespray/cluster.yml")+rehearsedPlay)
	r.Write("inventory/group_vars/all.yml", "local_release_dir: /srv/releases\n")
	// As kubespray's own does. Without these two, SSH would take most of the time.
	r.Write("kubespray/ansible.cfg", r.Read("kubespray/ansible.cfg")+
		"  -o ControlMaster=auto -o ControlPersist=30m\npipelining = true\n")
	r.Write("kubespray/roles/system_packages/vars/main.yml", "pkgs: {python3-apt: []}\n")
	port := r.listenAsTheRealHosts()
	r.Write("inventory/hosts.ini", fmt.Sprintf(`[kube_control_plane]
cp1 ansible_host=127.0.0.1 ansible_port=%d ansible_user=admin
[etcd]
cp1
[kube_node]
cp1
`, port))
	index := pyindex.Start(t)
	index.AddReal([]byte(r.Read("kubespray/requirements.txt")), "3.12", runtime.GOARCH)
	index.AddRealStandalone()
	r.Write("spraycan.yaml", fmt.Sprintf(`name: prod
kubespray: {source: kubespray}
inventories: [inventory/hosts.ini]
site: {arch: %s}
nodes: [%s]
`, runtime.GOARCH, archive.Node(archive.URL, runtime.GOARCH))+
		archive.Waive(archive.URL)+index.Spec()+strings.TrimPrefix(r.up.Spec(), "upstreams:\n"))
	r.buildFrom(archive)
	r.serveBaseImage(archive)
	return r
}

func (r *rehearsed) listenAsTheRealHosts() (port int) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(r.T, err)
	r.T.Cleanup(func() { listener.Close() })
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			r.reached.Add(1)
			connection.Close()
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

// serveBaseImage puts a minimal Debian in the upstream's registry. Its apt reaches the archive as the user's proxy.
// The root that is made from it is kept for the next run of the tests.
func (r *rehearsed) serveBaseImage(archive *debian.Archive) {
	path, err := archive.Image()
	require.NoError(r.T, err)
	files, err := os.ReadFile(path)
	require.NoError(r.T, err)
	image, err := mutate.AppendLayers(empty.Image, static.NewLayer(files, types.DockerUncompressedLayer))
	require.NoError(r.T, err)
	const reference = "docker.io/library/debian:12"
	_, err = r.up.Push(reference, image)
	require.NoError(r.T, err)
	r.image = strings.TrimPrefix(r.up.URL, "http://") + "/" + reference
	r.UseProxy(archive.URL)
	require.NoError(r.T, os.Mkdir(r.Path("state"), 0o700))
	require.NoError(r.T, os.Symlink(need.Downloads(r.T, "roots"), r.Path("state/roots")))
}

// start begins a rehearsal, and returns its footprint once it has reached a phase.
func (r *rehearsed) start(name, phase string, flags ...string) (*background, footprint) {
	args := []string{"rehearse", "prod.tar", "-i", "inventory/hosts.ini", "--pub", r.Pub}
	args = append(args, "--image", r.image, "--cache", "state")
	run := r.prepare(name, append(args, flags...)...)
	stdout, err := os.Create(r.Path(name + ".out"))
	require.NoError(r.T, err)
	defer stdout.Close()
	run.Stdout = stdout
	run.start()
	for !strings.Contains(run.log(), " "+phase+"\n") {
		require.NotEmpty(r.T, startOf(run.Process.Pid), "it has ended:\n%s%s", run.log(), r.Read(name+".out"))
		time.Sleep(100 * time.Millisecond)
	}
	f := takeFootprint(run.Process.Pid)
	require.NotEmpty(r.T, f.inodes, "no cgroup was found")
	return run, f
}

// wait requires an exit code, and returns the standard output.
func (r *rehearsed) wait(run *background, code int) string {
	r.T.Helper()
	_ = run.Wait() // The code says more.
	output := r.Read(run.name + ".out")
	require.Equal(r.T, code, run.ProcessState.ExitCode(), "%s%s", run.log(), output)
	return output
}

func (r *rehearsed) assertNothingIsLeft(before hostState, f footprint) {
	r.T.Helper()
	assert.Empty(r.T, f.processesLeft())
	// On cgroup v2, systemd removes its scope a moment later.
	assert.EventuallyWithT(r.T, func(t *assert.CollectT) { assert.Empty(t, f.cgroupsLeft()) },
		10*time.Second, 20*time.Millisecond)
	assert.Empty(r.T, r.glob("state/rehearsals/*"))
	records, _ := filepath.Glob("/run/spraycan-*")
	for _, record := range records {
		assert.NotContains(r.T, readOrEmpty(record), r.Dir)
	}
	assert.Equal(r.T, before, readHostState(r.T.(*testing.T)))
	assert.Zero(r.T, r.reached.Load(), "the inventory's real host was reached")
}

// The runs follow each other, as each is what cleans up after the one before it.
func TestRehearsal(t *testing.T) {
	t.Parallel()
	r := newRehearsed(t)
	before := readHostState(t)

	t.Log("one that is killed takes its machines with it")
	run, killed := r.start("killed", "install")
	require.NoError(t, run.Process.Kill())
	r.wait(run, -1)
	r.until("its machines have ended", func() bool { return len(killed.processesLeft()) == 0 })
	assert.Equal(t, before, readHostState(t))

	t.Log("the next cleans up after it, and after itself on Ctrl-C")
	run, interrupted := r.start("interrupted", "install")
	require.NoError(t, run.Process.Signal(syscall.SIGINT))
	assert.Empty(t, r.wait(run, 1), "there is no verdict")
	r.assertNothingIsLeft(before, killed)
	r.assertNothingIsLeft(before, interrupted)

	t.Log("a whole bundle passes, and nothing in a machine has the host's root")
	run, passed := r.start("passed", "deploy")
	assertContained(t, passed)
	output := r.wait(run, 0)
	assert.Regexp(t, `cp1 +debian-12`, output)
	assert.Contains(t, output, "prod/1 passed, with no miss and no attempt to leave")
	r.assertNothingIsLeft(before, passed)

	t.Log("a verdict names each miss, who asked and the cure")
	run, missed := r.start("missed", "deploy", "--json", "--", "--tags", "reach", "-e", "reach=example.org")
	assertVerdictOfMisses(t, r.wait(run, 4))
	r.assertNothingIsLeft(before, missed)
}

func assertContained(t *testing.T, f footprint) {
	for _, program := range []string{"systemd", "sshd", "spraycan"} {
		runs := func(process string) bool { return strings.HasPrefix(process, "Name: "+program+" ") }
		assert.True(t, slices.ContainsFunc(f.contained, runs), "no %s in %q", program, f.contained)
	}
	for _, process := range f.contained {
		// nsenter changes its user just after it has entered.
		if !strings.HasPrefix(process, "Name: nsenter ") {
			assert.Regexp(t, `Uid:( \d{6,}){4} Gid:( \d{6,}){4}$`, process)
		}
	}
}

func assertVerdictOfMisses(t *testing.T, output string) {
	type finding struct{ Kind, Ref, Host, Task string }
	var verdict struct {
		Passed   bool
		Findings []finding
		Spec     string
		Failures []struct{ Output string }
	}
	require.NoError(t, json.Unmarshal([]byte(output), &verdict), output)
	assert.False(t, verdict.Passed)
	assert.Empty(t, verdict.Failures)
	assert.ElementsMatch(t, []finding{
		{"file", "https://example.org/plugin.tgz", "cp1", "Fetch a plugin"},
		{"name", "updates.example.org", "cp1", "Look for updates"},
		{"address", "198.51.100.8:443", "cp1", "Report home"},
	}, verdict.Findings)
	assert.Regexp(t, `(?m)^extra:\n  files:\n +- .*https://example.org/plugin.tgz`, verdict.Spec)
	assert.Contains(t, verdict.Spec, `#   - "updates.example.org"`)
}

// The bundle does not exist, so the refusal comes before anything is read.
func TestAHostThatCannotRehearseIsToldWhyAtOnce(t *testing.T) {
	t.Parallel()
	need.Root(t)
	u := harness.New(t)
	u.Expect(0, "chmod", "755", u.Dir, filepath.Dir(u.Dir))
	for _, c := range []struct{ host, want string }{
		{`exec setpriv --reuid=1 --regid=1 --clear-groups "$@"`, "run this with sudo"},
		{`exec setpriv --bounding-set=-sys_admin "$@"`, "root is restricted here, as in a container"},
		{`exec unshare --map-root-user "$@"`, "root is restricted here, as in a container"},
		{`umount -R /sys/fs/cgroup; exec "$@"`, "nodes need the cgroup"},
		{`mount -t tmpfs none /proc/sys/net; exec "$@"`, "modprobe br_netfilter"},
		{`mkdir -p state; mount -t tmpfs -o noexec none state; exec "$@" --cache state`, "mounted with noexec"},
		{`PATH=/nowhere exec "$@"`, "install util-linux"},
	} {
		result := u.Exec(u.Command("unshare", "--mount", "sh", "-ec", c.host, "sh",
			u.Binary, "rehearse", "absent.tar", "-i", "absent.ini", "--pub", "absent.pub"))
		assert.NotZero(t, result.Code, c.host)
		assert.Contains(t, result.Stderr, c.want, c.host)
	}
}
