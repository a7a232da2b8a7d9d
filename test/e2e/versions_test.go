package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/apiserver"
)

// countingAnsible notes each run in "played", and fails while the file "fail" exists.
const countingAnsible = "#!/bin/sh\necho >>\"$HOME/played\"\n[ ! -e \"$HOME/fail\" ]\n"

// versionedSite has the bundles prod/1, prod/2 and so on.
type versionedSite struct{ *project }

// newVersionedSite takes "KUBESPRAY KUBERNETES..." for each bundle.
func newVersionedSite(p *project, bundles ...string) versionedSite {
	p.Write("hosts.ini", "[etcd:children]\nkube_control_plane\n[kube_control_plane]\ncp1\n")
	for i, line := range bundles {
		words := strings.Fields(line)
		p.becomeRelease(words[0], words[1:]...)
		inventories := []string{"hosts.ini"}
		for _, version := range words[2:] {
			p.Write(version+".ini", p.Read("hosts.ini")+"[all:vars]\nkube_version="+version+"\n")
			inventories = append(inventories, version+".ini")
		}
		p.spec("kubespray: {source: ./kubespray}\ncontroller: false\ninventories: [" + strings.Join(inventories, ", ") + "]")
		p.build(fmt.Sprint(i+1, ".tar"))
		p.install(fmt.Sprint(i+1, ".tar"))
	}
	p.Fake("ansible-playbook", countingAnsible)
	return versionedSite{p}
}

func (s versionedSite) create(name string, bundle int) {
	s.Run("env", "create", name, "-i", "hosts.ini", "--bundle", fmt.Sprint("prod/", bundle))
}

func (s versionedSite) pin(name string, bundle int) {
	s.Run("env", "update", name, "--bundle", fmt.Sprint("prod/", bundle))
}

func withoutPreflight(line string) []string {
	action, rest, _ := strings.Cut(line, " ")
	return append([]string{action, "--skip-preflight"}, strings.Fields(rest)...)
}

func (s versionedSite) passes(line string) {
	s.T.Helper()
	s.Run(withoutPreflight(line)...)
}

func (s versionedSite) failsInAnsible(line string) {
	s.T.Helper()
	s.Write("fail", "")
	s.Fail(5, withoutPreflight(line)...)
	require.NoError(s.T, os.Remove(s.Path("fail")))
}

func (s versionedSite) refuses(line, pattern string) {
	s.T.Helper()
	s.Write("played", "")
	assert.Regexp(s.T, "(?s)"+pattern+".*--force-version", s.Fail(2, withoutPreflight(line)...))
	assert.Empty(s.T, s.Read("played"))
}

func TestByItsHistoryAClusterNeitherGoesBackNorSkips(t *testing.T) {
	t.Parallel()
	s := newVersionedSite(newMiniProject(t),
		"v2.29.0 1.32.5 1.32.1", "v2.30.0 1.33.1", "v2.31.0 1.34.1", "v2.31.0 1.32.5")
	s.create("a", 1)
	s.passes("deploy a")
	s.refuses("deploy a -- -e kube_version=1.32.1", `back from 1\.32\.5 to 1\.32\.1.*run 1 in the history`)
	s.refuses("scale a --dry-run -- -i 1.32.1.ini", `back from 1\.32\.5 to 1\.32\.1`)
	s.refuses("upgrade a --bundle prod/4", `kubespray goes from v?2\.29\.0 to v?2\.31\.0`)
	s.pin("a", 3)
	for _, action := range []string{"deploy", "scale", "upgrade"} {
		s.refuses(action+" a", `from 1\.32\.5 to 1\.34\.1.*pass through 1\.33`)
	}
	s.pin("a", 2)
	s.refuses("scale a", `kubelets of 1\.33\.1 under a control plane of 1\.32\.5`)
	s.pin("a", 1)

	// What touched no node does not count.
	s.passes("upgrade a --bundle prod/2 -- --check")
	s.Write("fail", "")
	assert.Contains(t, s.Fail(5, "upgrade", "a", "--bundle", "prod/2"), "preflight")
	require.NoError(t, os.Remove(s.Path("fail")))
	s.passes("deploy a")

	// A half-done upgrade can only be finished.
	s.failsInAnsible("upgrade a --bundle prod/2")
	s.refuses("deploy a", `back from 1\.33\.1 to 1\.32\.5.*upgrade with prod/2, failed`)
	s.refuses("upgrade a --bundle prod/3", `from 1\.32\.5 to 1\.34\.1`)
	s.passes("upgrade a --bundle prod/2 -- --limit cp1")
	s.refuses("upgrade a --bundle prod/3", `from 1\.32\.5 to 1\.34\.1`)
	s.passes("upgrade a --bundle prod/2")
	s.refuses("upgrade a --bundle prod/1", `Kubernetes would go back.*kubespray would go back`)
	s.passes("upgrade a --bundle prod/3")
	s.passes("upgrade a --bundle prod/2 --force-version")
	s.passes("deploy a")

	s.pin("a", 1)
	s.passes("reset a --yes -- --limit cp1")
	s.refuses("deploy a", "go back")
	s.passes("reset a --yes")
	s.passes("deploy a")

	// With no history, an upgrade starts from the pin.
	s.create("adopted", 1)
	s.refuses("upgrade adopted --bundle prod/3", "pass through 1.33.*pinned bundle prod/1")
	s.pin("adopted", 3)
	s.refuses("deploy adopted", "pass through 1.33")
	s.create("new", 1)
	s.pin("new", 3)
	s.passes("deploy new")
}

func TestDeploysNeverAddUpToAJump(t *testing.T) {
	t.Parallel()
	s := newVersionedSite(newMiniProject(t), "v2.29.0 1.32.5", "v2.30.0 1.33.1", "v2.31.0 1.34.1")
	for name, second := range map[string]string{"a": "deploy a", "b": "deploy b -- -e upgrade_cluster_setup=true"} {
		s.create(name, 1)
		s.passes("deploy " + name)
		s.pin(name, 2)
		s.passes(second)
		s.passes("deploy " + name)
		s.pin(name, 3)
	}
	s.passes("deploy b")
	s.refuses("deploy a", `from 1\.32\.5 to 1\.34\.1`)
	s.forgetVersions("a")
	s.refuses("deploy a", `from 1\.32\.5 to 1\.34\.1`)
	s.passes("upgrade a --bundle prod/2")
	s.passes("upgrade a --bundle prod/3")
}

// forgetVersions leaves of an environment's history what the first release wrote.
func (s versionedSite) forgetVersions(name string) {
	file := "site/environments/" + name + "/environment.json"
	var state map[string]json.RawMessage
	var runs []map[string]json.RawMessage
	require.NoError(s.T, json.Unmarshal([]byte(s.Read(file)), &state))
	require.NoError(s.T, json.Unmarshal(state["runs"], &runs))
	for _, run := range runs {
		for _, field := range []string{"effect", "target", "found", "assumed"} {
			delete(run, field)
		}
	}
	state["runs"], _ = json.Marshal(runs)
	data, _ := json.Marshal(state)
	s.Write(file, string(data))
}

func TestAHistoryOfBundlesAloneStillGuardsTheCluster(t *testing.T) {
	t.Parallel()
	s := newVersionedSite(newMiniProject(t), "v2.29.0 1.32.5", "v2.30.0 1.33.1", "v2.31.0 1.34.1")
	s.create("a", 1)
	s.passes("deploy a")
	s.refuses("upgrade a --bundle prod/3", "pass through")
	s.passes("upgrade a --bundle prod/2 -- --check")
	s.forgetVersions("a")
	s.passes("deploy a --dry-run")
	s.failsInAnsible("upgrade a --bundle prod/2")
	s.forgetVersions("a")
	s.pin("a", 1)
	s.refuses("deploy a", `back from 1\.33\.1 to 1\.32\.5`)
	s.passes("upgrade a --bundle prod/2")
	s.forgetVersions("a")

	s.pin("a", 3)
	s.Run("prune", "--release", "prod/1,prod/2")
	s.refuses("deploy a", "bundle prod/2, which is no longer installed")
	s.passes("upgrade a --force-version")
	s.passes("deploy a")
}

func TestTheLiveClusterOutranksTheHistory(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	kubeconfig := apiserver.Start(p.User)
	kubectl := func(args ...string) string {
		return p.Expect(0, "kubectl", append([]string{"--kubeconfig=" + kubeconfig}, args...)...).Stdout
	}
	var live, patch int
	reported := regexp.MustCompile(`v1\.\d+\.\d+`).FindString(kubectl("get", "--raw=/version"))
	_, err := fmt.Sscanf(reported, "v1.%d.%d", &live, &patch)
	require.NoError(t, err)
	version := func(distance int) string { return fmt.Sprintf("1.%d.%d", live+distance, patch) }
	s := newVersionedSite(p, "v2.31.0 "+version(-1), "v2.31.0 "+version(0), "v2.31.0 "+version(1), "v2.31.0 "+version(2))

	// The kubeconfig is one that kubespray has left beside the inventory.
	s.create("older", 1)
	p.Write("artifacts/admin.conf", p.Read("apiserver/kubeconfig"))
	s.refuses("deploy older", "API server in the live cluster")
	s.create("a", 1)
	s.refuses("deploy a --dry-run", "back from "+version(0)+" to "+version(-1)+".*API server in the live cluster")
	s.refuses("upgrade a --bundle prod/4", "pass through")
	s.pin("a", 3)
	s.refuses("deploy a", "kubelets of "+version(1)+".*spraycan upgrade a")
	s.passes("deploy a --dry-run -- -e upgrade_cluster_setup=true")
	s.failsInAnsible("upgrade a")
	s.pin("a", 2)
	s.passes("deploy a")

	kubelet := func(version string) {
		kubectl("delete", "nodes", "--all")
		kubectl("create", "--filename", p.Write("node.yaml",
			kubeObject("v1", "Node", "name: worker", "status: {nodeInfo: {kubeletVersion: v"+version+"}}")))
	}
	kubelet(version(-1))
	s.refuses("upgrade a --bundle prod/3", "pass through.*kubelet of node worker")
	s.passes("upgrade a --dry-run")
	kubelet(version(1) + "-vendor.1")
	s.refuses("deploy a", "back from "+version(1)+".*kubelet of node worker")
	s.passes("reset a --dry-run")

	// A server that takes connections and never answers leaves it to what was last seen.
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer silent.Close()
	p.Write("site/environments/a/artifacts/admin.conf",
		regexp.MustCompile(`127\.0\.0\.1:\d+`).ReplaceAllString(p.Read("apiserver/kubeconfig"), silent.Addr().String()))
	s.refuses("deploy a", "does not tell its version.*back from "+version(1)+".*the cluster before run")
}
