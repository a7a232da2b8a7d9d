package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/spraycan/spraycan/test/mini"
	"github.com/spraycan/spraycan/test/need"
)

// runningKubectl stands for a cluster that pulls from an old mirror, and notes a patch in the file "patched".
const runningKubectl = `#!/bin/sh
case $* in
*/version) echo '{"gitVersion": "v%[1]s"}' ;;
*"get nodes"*) echo "cp1 v%[1]s containerd://2.1.9" ;;
*"get pods"*) echo old.example:5000/pause:3.10 quay.io/team/shop:1 ;;
*"get configmap"*) printf 'dns:\n  imageRepository: old.example:5000/coredns\nimageRepository: old.example:5000\n' ;;
*"patch configmap"*) printf '%%s\n' "$*" >%[2]s ;;
*) exec %[3]s "$@" ;;
esac
`

func TestMoveIn(t *testing.T) {
	need.Root(t)
	need.Tool(t, "ansible-playbook")
	t.Parallel()
	p := newMiniProject(t)
	p.Env = append(p.Env, "ANSIBLE_BECOME_ALLOW_SAME_USER=1", "ANSIBLE_PIPELINING=1")
	p.Fake("kubectl", fmt.Sprintf(runningKubectl, mini.Newer, p.Path("patched"), need.Tool(t, "kubectl")))
	p.Write("kubespray/"+hostsTemplate, hostsWithServer)
	p.Write("kubespray/cluster.yml", "- {hosts: all, gather_facts: false}\n")
	p.Write("hosts.ini", "[etcd:children]\nkube_control_plane\n[kube_control_plane]\n"+
		p.localNode("cp1", "kube_image_repo=old.example:5000 bin_dir="+p.Path("bin")))
	p.spec(miniSpec + "replaces: ['old.example:5000']\n")
	p.build("1.tar")
	site := p.Serve("1.tar")

	const registries = "nodes/cp1/etc/containerd/certs.d/"
	const byHand = `[host."https://cache.example"]` + "\n"
	p.Write(registries+"quay.io/hosts.toml", byHand)
	p.Write(registries+"harbor.example/hosts.toml", byHand)
	p.Write("nodes/cp1/etc/kubernetes/admin.conf", "apiVersion: v1\nkind: Config\ncurrent-context: c\n"+
		"contexts: [{name: c, context: {cluster: c, user: u}}]\nusers: [{name: u, user: {token: hunter2}}]\n"+
		"clusters:\n- name: c\n  cluster:\n    server: https://localhost:1\n")
	p.Write("nodes/cp1/etc/kubernetes/manifests/kube-apiserver.yaml", "advertise-address.endpoint: 127.0.0.1:1\n")

	created := p.Run("env", "create", "a", "-i", "hosts.ini")
	assert.Regexp(t, `(?s)kubeconfig of cp1.*old.example:5000: the site has all.*quay.io: the site lacks`, created.Stderr)
	assert.Regexp(t, "(?s)server: https://127.0.0.1:1\n.*hunter2", p.Read("site/environments/a/artifacts/admin.conf"))

	assert.Regexp(t, `(?s)On cp1, spraycan will:.*write `+siteCA+`.*have kubeadm pull from registry.k8s.io.*`+
		`quay.io: https://cache.example, on cp1`, p.Fail(4, "deploy", "a"))
	assert.NoFileExists(t, p.Path("nodes/cp1"+siteCA))
	assert.NoFileExists(t, p.Path("patched"))
	assert.Equal(t, byHand, p.Read(registries+"quay.io/hosts.toml"))

	p.Write("group_vars/all.yml", "containerd_registries_mirrors:\n"+
		"  - {prefix: quay.io, mirrors: [{host: 'https://cache.example', capabilities: [pull]}]}\n")
	p.Run("deploy", "a", "--skip-preflight")
	assert.Regexp(t, `(?s)"https://quay.io".*`+site.Address+`.*cache.example`, p.Read(registries+"quay.io/hosts.toml"))
	assert.Regexp(t, `(?s)host."https://old.example:5000".*`+site.Address, p.Read(registries+"old.example:5000/hosts.toml"))
	assert.Equal(t, byHand, p.Read(registries+"harbor.example/hosts.toml"))
	assert.NoDirExists(t, p.Path(registries+"_default"))
	assert.Contains(t, p.Read("patched"), `{"data": {"ClusterConfiguration":"dns:\n`+
		`  imageRepository: old.example:5000/coredns\nimageRepository: registry.k8s.io"}}`)
}
