package e2e

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/cluster/preflight"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/apiserver"
	"github.com/spraycan/spraycan/test/debian"
	"github.com/spraycan/spraycan/test/harness"
	"github.com/spraycan/spraycan/test/mini"
	"github.com/spraycan/spraycan/test/need"
)

// patchable is the environment "a", whose hosts and cluster are the stand-ins of testdata/patch.
type patchable struct {
	*project
	site *harness.Site
	// lines are those of its spec, without a survey.
	lines string
}

func (p *project) patchStandIn(name string) string {
	script, err := os.ReadFile("testdata/patch/" + name)
	require.NoError(p.T, err)
	return string(script)
}

// askOnlyForTar leaves the tree one package to ask for, with the lines of a spec that it returns.
func (p *project) askOnlyForTar() string {
	p.Write("kubespray/roles/system_packages/vars/main.yml", "pkgs: {tar: []}\n")
	return miniSpec + `exclude: [{ref: "python3*", reason: r}, {ref: "ip*", reason: r}, {ref: "ca-*", reason: r}]` + "\n"
}

func newPatchable(t *testing.T) patchable {
	t.Parallel()
	p := patchable{project: newMiniProject(t)}
	p.Write("hosts.ini", strings.Replace(mini.Inventory, "cp1", "cp[1:2]", 1))
	dir, _ := debian.Vendor(t, "bookworm", "lib=2", "tar=1")
	repo := serveDir(t, dir).URL
	kubectl := mini.KubeURL("kubectl", mini.Newer, runtime.GOARCH)
	p.lines = p.askOnlyForTar() + fmt.Sprintf(`nodes: [{os: debian-12, repos: [{url: %[1]s, components: stable, key: %[1]s/gpg}]}]
accept: [{ref: %q, checksum: %q, reason: a stand-in}]
`, repo, kubectl, p.up.AddFile(kubectl, []byte(p.patchStandIn("kubectl"))))
	p.spec(p.lines)
	p.build("1.tar")
	p.site = p.Serve("1.tar")
	p.Fake("ansible-playbook", p.patchStandIn("ansible-playbook"))
	p.Run("env", "create", "a", "-i", "hosts.ini")
	p.Write("site/environments/a/artifacts/admin.conf", "")
	p.reset()
	return p
}

// reset makes each host outdated, and healthy.
func (p patchable) reset() {
	require.NoError(p.T, os.RemoveAll(p.Path("hosts")))
	for _, host := range []string{"cp1", "cp2", "worker1", "worker2"} {
		p.Write("hosts/"+host+"/outdated", "")
		p.Write("hosts/"+host+"/renewals", "\n")
		p.Write("hosts/"+host+"/kubelet", mini.Newer)
		p.Write("hosts/"+host+"/node", `{"metadata": {"annotations": {}}}`+"\n")
	}
	p.Write("events", "")
}

// events returns what has happened since the last call.
func (p patchable) events() string {
	defer p.Write("events", "")
	return strings.ReplaceAll(strings.TrimSpace(p.Read("events")), "\n", ", ")
}

func (p patchable) mend(file string) { require.NoError(p.T, os.Remove(p.Path("hosts/"+file))) }

func (p patchable) installSurveyed(bundle, more string) {
	p.spec(p.lines + "survey: a.json\n" + more)
	p.build(bundle, "--since", "1.tar")
	p.Run("install", bundle, "--no-start")
}

func TestSurveyHasNoSecretAndNoHoles(t *testing.T) {
	p := newPatchable(t)
	p.site.Get("/files/example.org/tool.tgz?session=hunter2")
	p.Write("hosts/worker2/extra", "package=docker-ce 5:28-1 amd64 held\n")
	p.Run("survey", "a", "-o", "a.json", "--dry-run")
	assert.NoFileExists(t, p.Path("a.json"))

	p.Run("survey", "a", "-o", "a.json")
	written := p.Read("a.json")
	assert.NotRegexp(t, `hunter2|127\.0\.0\.1`, written)
	assert.Contains(t, written, `"docker-ce 5:28-1 amd64 held"`)
	assert.Equal(t, 1, strings.Count(written, `"lib 1 amd64"`))
	survey, err := manifests.LoadSurvey(p.Path("a.json"))
	require.NoError(t, err)
	assert.Len(t, survey.Hosts, 4)
	assert.Equal(t, []string{"registry.k8s.io/pause:3.10"}, survey.Images)
	assert.Equal(t, []manifests.SurveyedMiss{{Kind: "file", Ref: "https://example.org/tool.tgz"}}, survey.Misses)

	p.Write("hosts/worker1/list.fails", "")
	assert.Contains(t, p.Fail(1, "survey", "a", "-o", "a.json"), "worker1: it is broken")
	assert.Equal(t, written, p.Read("a.json"))
	p.Run("survey", "a", "-o", "b.json", "--", "--limit", "!worker1")
	assert.NotContains(t, p.Read("b.json"), "worker1")

	// With a survey, kubespray's own upgrade of the system has all that it needs.
	upgrade := []string{"upgrade", "a", "--dry-run", "--", "-e", `{"system_upgrade": true}`}
	assert.Contains(t, p.Fail(4, upgrade...), "system-upgrade")
	p.installSurveyed("2.tar", "")
	p.Run("env", "update", "a", "--bundle", "prod/2")
	p.Run(upgrade...)
}

func TestPatch(t *testing.T) {
	p := newPatchable(t)
	p.Run("survey", "a", "-o", "a.json")
	p.installSurveyed("2.tar", "")
	p.installSurveyed("3.tar", "vars: {kube_version: "+mini.Older+"}\n")
	const start = "list cp1 cp2 worker1 worker2, role, updates worker1 worker2 cp1 cp2, "
	scenario := func(name string, steps func(t *testing.T)) {
		t.Run(name, func(t *testing.T) {
			p.T = t
			p.reset()
			steps(t)
		})
	}

	scenario("what is refused or only shown changes nothing", func(t *testing.T) {
		assert.Contains(t, p.Fail(4, "patch", "a"), "prod/1 was built with no survey of debian-12/amd64")
		assert.Contains(t, p.Fail(2, "patch", "a", "--bundle", "prod/3"), "run `spraycan upgrade a --bundle prod/3` first")
		shown := p.Run("patch", "a", "--bundle", "prod/2", "--dry-run").Stderr
		assert.Regexp(t, `(?s)cp2: 1 to install \(lib\).*in this order: worker1, worker2, cp1, cp2`, shown)
		p.Write("hosts/cp1/kubelet", mini.Older)
		assert.Contains(t, p.Fail(2, "patch", "a", "--bundle", "prod/2"), "cp1 runs Kubernetes "+mini.Older)
		assert.NotRegexp(t, "role|cordon|install", p.events())
		assert.Regexp(t, "a +prod/1 ", p.Run("env", "list").Stdout)
	})

	scenario("one host after another, and only where needed", func(t *testing.T) {
		p.mend("worker1/outdated")
		p.mend("cp1/outdated")
		p.Write("hosts/worker2/node", `{"metadata": {"annotations": {}}, "spec": {"unschedulable": true}}`+"\n")
		p.Run("patch", "a", "--bundle", "prod/2")
		assert.Equal(t, start+"cordon worker2, drain worker2, install worker2, reboot worker2, booted worker2, "+
			"cordon worker2, wait cp1, cordon cp2, drain cp2, install cp2, reboot cp2, booted cp2, wait cp2, "+
			"uncordon cp2", p.events())
		assert.Regexp(t, "a +prod/2 +patch ok", p.Run("env", "list").Stdout)
		p.Run("patch", "a")
		assert.Equal(t, start, p.events()+", ")
	})

	for trouble, message := range map[string]string{
		"install.fails": "worker1: it is broken",
		"booted.fails":  "has not come back after 1s: worker1: it is broken",
		"silent":        "has not come back after 1s: its kubelet does not report",
	} {
		scenario("a node fails halfway: "+trouble, func(t *testing.T) {
			p.Write("hosts/worker1/"+trouble, "")
			assert.Regexp(t, "(?s)worker1 stays cordoned.*0 of 4 hosts.*"+message, p.Fail(1, "patch", "a", "--timeout", "1s"))
			assert.NotRegexp(t, "uncordon|cordon (worker2|cp)", p.events())
			p.mend("worker1/" + trouble)
			p.Run("patch", "a", "--", "--limit", "worker1")
			assert.Regexp(t, "uncordon worker1$", p.events())
		})
	}

	scenario("a node that is unhealthy, or cannot be drained, is left as it was", func(t *testing.T) {
		p.Write("hosts/worker1/pod.fails", "")
		assert.Contains(t, p.Fail(1, "patch", "a", "--timeout", "1ms"), "are not Ready: calico\n")
		assert.Equal(t, start, p.events()+", ")
		p.mend("worker1/pod.fails")
		p.Write("hosts/worker1/drain.fails", "")
		assert.Contains(t, p.Fail(1, "patch", "a"), "cannot evict pod default/db")
		assert.Equal(t, start+"cordon worker1, drain worker1, uncordon worker1", p.events())
		result := p.Run("patch", "a", "--no-drain", "--no-reboot", "--", "--limit", "worker1")
		assert.Contains(t, result.Stderr, "until a run without --no-reboot: worker1")
		assert.Regexp(t, "cordon worker1, install worker1, uncordon worker1$", p.events())
	})

	scenario("etcd keeps its majority, whatever the limit", func(t *testing.T) {
		p.Write("hosts/cp2/wait.fails", "")
		assert.Contains(t, p.Fail(1, "patch", "a", "--", "--limit", "cp1"), "cp2: it is broken")
		assert.NotContains(t, p.events(), "cordon")
	})

	scenario("the host of the command comes last, and does not reboot itself", func(t *testing.T) {
		p.Write("hosts/worker1/extra", "network="+preflight.OwnNetwork()+"\n")
		assert.Contains(t, p.Fail(1, "patch", "a", "--", "--limit", "kube_node"), "reboot it yourself")
		assert.Regexp(t, "uncordon worker2, cordon worker1, drain worker1, install worker1$", p.events())
	})

	scenario("no package is passed over in silence", func(t *testing.T) {
		p.mend("worker1/outdated")
		p.Write("hosts/worker1/extra", "package=vim 9 amd64\npackage=linux-image-6.1.0-18-amd64 6 amd64\n")
		assert.Contains(t, p.Fail(4, "patch", "a", "--", "--limit", "worker1"), "no updates for them: vim\n")
		p.Write("hosts/worker1/extra", "kept-back=lib\n")
		assert.Contains(t, p.Fail(1, "patch", "a", "--", "--limit", "worker1"), "cannot be met: lib;")
	})

	scenario("after Ctrl-C the next run begins with that node", func(t *testing.T) {
		p.Write("hosts/cp1/install.hangs", "")
		run := p.prepare("patch", "patch", "a", "--", "--limit", "cp1")
		run.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		run.start()
		p.until("the install", func() bool { return strings.Contains(p.Read("events"), "install cp1") })
		require.NoError(t, syscall.Kill(-run.Process.Pid, syscall.SIGINT))
		require.Error(t, run.Wait())
		assert.Contains(t, run.log(), "cp1 stays cordoned")
		p.mend("cp1/install.hangs")
		p.Run("patch", "a", "--", "--limit", "cp1,worker1")
		assert.Regexp(t, "uncordon cp1, cordon worker1, .* uncordon worker1$", p.events())
	})
}

// realKubectl renews each lease that is asked for, as a kubelet would.
const realKubectl = `#!/bin/sh
export KUBECONFIG=%q
kubectl() { %q "$@"; }
[ "$2" != lease ] || kubectl patch lease "${4##*=}" "$3" --type=merge >/dev/null \
	--patch="{\"spec\": {\"renewTime\": \"$(date -u +%%FT%%T.%%6NZ)\"}}"
kubectl "$@"
`

const nodeWithPod = `---
{apiVersion: v1, kind: Node, metadata: {name: %[1]s}, status: {conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: %[1]s, namespace: kube-node-lease}}
---
apiVersion: v1
kind: Pod
metadata: {name: on-%[1]s, ownerReferences: [%[2]s]}
spec: {nodeName: %[1]s, terminationGracePeriodSeconds: 0, containers: [{name: app, image: "corp.example/%[1]s:1"}]}
`

func TestPatchDrainsOnARealAPIServer(t *testing.T) {
	releaseToPatch(t)
	p := newPatchable(t)
	kubeconfig := apiserver.Start(p.User)
	p.WriteScript("real-kubectl", fmt.Sprintf(realKubectl, kubeconfig, need.Tool(t, "kubectl")))
	kubectl := func(args ...string) string { return p.Expect(0, p.Path("real-kubectl"), args...).Stdout }
	const owner = "{apiVersion: apps/v1, kind: ReplicaSet, name: app, uid: u, controller: true}"
	p.Write("cluster.yaml", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}\n"+
		fmt.Sprintf(nodeWithPod, "worker1", owner)+fmt.Sprintf(nodeWithPod, "worker2", ""))
	kubectl("create", "--filename=cluster.yaml")
	p.Run("survey", "a", "-o", "a.json")
	assert.Contains(t, p.Read("a.json"), `"corp.example/worker2:1"`)
	p.installSurveyed("2.tar", "")
	patch := []string{"patch", "a", "--bundle", "prod/2", "--", "--limit", "kube_node"}
	cordoned := func() string { return kubectl("get", "nodes", "--field-selector=spec.unschedulable=true", "-oname") }

	p.Write("hosts/worker1/install.fails", "")
	p.Fail(1, patch...)
	assert.Equal(t, "node/worker1\n", cordoned())

	p.mend("worker1/install.fails")
	assert.Regexp(t, "(?s)worker1 is back.*patching worker2: .*default/on-worker2", p.Fail(1, patch...))
	assert.Equal(t, "pod/on-worker2\n", kubectl("get", "pods", "-oname"), "it has no controller")
	assert.Empty(t, cordoned())
	assert.NotContains(t, kubectl("get", "nodes", "-ojson"), "spraycan/patch")
}

// releaseToPatch returns the Debian release for the tests of patch that are too slow for every run.
func releaseToPatch(t *testing.T) string {
	release := os.Getenv("SPRAYCAN_TEST_PATCH")
	if release == "" {
		t.Skip("needs SPRAYCAN_TEST_PATCH set to a release, such as debian-13")
	}
	return release
}
