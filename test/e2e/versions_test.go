package e2e

import (
	"fmt"
	"net"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/apiserver"
	"github.com/spraycan/spraycan/test/mini"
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

// becomeRelease makes the miniature tree a release that supports these versions, the first by default.
func (p *project) becomeRelease(tag string, versions ...string) {
	tables := fmt.Sprintf("runc_checksums: {amd64: {1.4.2: %q}}\n", p.up.AddFile(mini.RuncURL("amd64"), []byte("runc")))
	for _, program := range []string{"kubeadm", "kubelet", "kubectl"} {
		tables += program + "_checksums:\n  amd64:\n"
		for _, version := range versions {
			url := mini.KubeURL(program, version, "amd64")
			tables += fmt.Sprintf("    %s: %s\n", version, p.up.AddFile(url, []byte(mini.Content(url))))
		}
	}
	for _, component := range []string{"apiserver", "controller-manager", "scheduler", "proxy"} {
		for _, version := range versions {
			p.addImage("registry.k8s.io/kube-" + component + ":v" + version)
		}
	}
	p.Write("kubespray/roles/kubespray_defaults/vars/main.yml", tables)
	p.Write("kubespray/galaxy.yml", "version: "+tag[1:]+"\n")
	p.addRelease(tag, p.Path("kubespray"))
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
	kubectl("create", "cronjob", "nightly", "--schedule=@daily", "--image=harbor.example/job:1")
	kubectl("create", "deployment", "web", "--image=registry.k8s.io/pause:3.10", "--image=nginx")
	assert.Regexp(t, `(?s)runs Kubernetes `+version(0)+`.*docker.io: the site lacks 1 image: docker.io/library/nginx:latest`+
		`.*harbor.example/job:1.*registry.k8s.io: the site has all.*pinned to prod/2`,
		s.Run("env", "create", "found", "-i", "hosts.ini").Stderr)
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
