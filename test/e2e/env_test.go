package e2e

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/mini"
	"github.com/spraycan/spraycan/test/need"
)

func TestEnvironmentRefusesWhatItCannotDeploy(t *testing.T) {
	p := newInstalled(t)
	p.Write("cilium.ini", p.Read("hosts.ini")+"[all:vars]\nkube_network_plugin=cilium\n")
	assert.Contains(t, p.Fail(4, "env", "create", "a", "-i", "cilium.ini"), "cilium/cilium")
	assert.NoDirExists(t, p.Path("site/environments/a"))
	p.Fail(2, "env", "create", "../a", "-i", "hosts.ini")

	p.Write("credentials/old.creds", "key")
	p.Run("env", "create", "prod", "-i", "hosts.ini")
	assert.Equal(t, "key", p.Read("site/environments/prod/credentials/old.creds"))
	assert.Contains(t, p.Fail(2, "env", "create", "prod", "-i", "hosts.ini"), "exists already")
	assert.Contains(t, p.Fail(2, "env", "show", "prdo"), "no environment")
	p.Fail(4, "env", "update", "prod", "-i", "cilium.ini")
	assert.Contains(t, p.Run("env", "show", "prod", "--json").Stdout, p.Path("hosts.ini"))

	out := p.Expect(7, p.Binary, "exec", "prod", "--", "sh", "-c", `echo "$KUBECONFIG"; exit 7`).Stdout
	assert.Equal(t, p.Path("site/environments/prod/artifacts/admin.conf")+"\n", out)
	assert.Contains(t, p.Fail(1, "smoke", "prod"), "no kubeconfig")
}

func TestOnlyWhatTheBundleCoversGetsToAnsible(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	require.NoError(t, os.Remove(p.Path("kubespray/scale.yml")))
	helm := "https://get.helm.sh/helm-v3.18.4-linux-" + runtime.GOARCH + ".tar.gz"
	p.WriteScript("linux-"+runtime.GOARCH+"/helm", "#!/bin/sh\necho \"helm $*\"\n")
	sum := p.up.AddFile(helm, []byte(p.Expect(0, "tar", "-czf", "-", "linux-"+runtime.GOARCH).Stdout))
	p.spec(miniSpec + fmt.Sprintf("extra: {files: [{url: %q, checksum: %q}]}\n", helm, sum))
	p.build("1.tar")
	p.install("1.tar")
	p.Run("env", "create", "a", "-i", "hosts.ini")
	assert.Equal(t, "helm list\n", p.Run("exec", "a", "--", "helm", "list").Stdout)

	p.Fake("ansible-playbook", "#!/bin/sh\necho \"$KUBECONFIG$ANSIBLE_ROLES_PATH $*\" >>calls\nexit ${STATUS:-0}\n")
	p.Env = append(p.Env, "KUBECONFIG=elsewhere", "ANSIBLE_ROLES_PATH="+p.Path("kubespray/roles"))
	p.Write("older.yml", "kube_version: "+mini.Older)
	p.Write("cilium.ini", "[all:vars]\nkube_network_plugin=cilium\n")
	assert.Contains(t, p.Fail(4, "upgrade", "a", "--", "-e", "kube_version="+mini.Older), mini.Older)
	assert.Contains(t, p.Fail(4, "deploy", "a", "--dry-run", "--", "-ve@older.yml"), mini.Older)
	assert.Contains(t, p.Fail(4, "deploy", "a", "--", "-i", "cilium.ini"), "cilium/cilium")
	assert.Contains(t, p.Fail(4, "scale", "a"), "has no scale.yml")
	assert.Contains(t, p.Fail(2, "deploy", "a", "--", "kubespray/cluster.yml"), "spraycan exec")
	refusal := p.Fail(4, "deploy", "a", "--", "-e", `{"containerd_registries_mirrors": [], "other": 1}`)
	assert.Contains(t, refusal, `"extra-var:containerd_registries_mirrors"`)
	assert.NotContains(t, refusal, "other")
	assert.Contains(t, p.Fail(2, "deploy", "a", "--", "-e", "@/dev/stdin"), "is no plain file")
	assert.NoFileExists(t, p.Path("calls"))

	// Neither the tree that the bundle was made from nor its roles stand in for the bundle's, and
	// kubespray gets no kubeconfig.
	p.Run("deploy", "a", "--skip-preflight")
	tree := regexp.QuoteMeta(p.Path("site/environments/a/bundles/prod/1/kubespray"))
	assert.Regexp(t, "(?m)^"+tree+"/roles:.* "+tree+"/cluster.yml", p.Read("calls"))

	p.Write("site/environments/a/facts/worker1", "{}")
	p.Env = append(p.Env, "STATUS=4")
	p.Fail(4, "deploy", "a", "--skip-preflight")
	assert.FileExists(t, p.Path("site/environments/a/facts/worker1"), "a later --limit needs it")

	p.Write("site/environments/a/id_ed25519", "a key of the user's")
	assert.Contains(t, p.Fail(2, "env", "remove", "a"), "id_ed25519")
	require.NoError(t, os.Remove(p.Path("site/environments/a/id_ed25519")))
	p.Run("env", "remove", "a")
}

func TestAnUpgradeSkipsNoRelease(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	for _, version := range []string{"v2.29.1", "v2.31.0"} {
		p.spec(strings.Replace(miniSpec, "{source:", "{version: "+version+", source:", 1))
		p.build("next.tar")
		p.install("next.tar")
	}
	p.Fake("ansible-playbook", idleAnsible)
	p.Run("env", "create", "a", "-i", "hosts.ini", "--bundle", "prod/1")
	assert.Regexp(t, `(?s)straight from prod/1 to prod/2.*2\.30`, p.Fail(2, "upgrade", "a", "--bundle", "prod/2"))
	assert.NotContains(t, p.Run("env", "list").Stdout, "->")
}

func TestDeployWarnsOfYourOwnCertificate(t *testing.T) {
	p := newInstalled(t)
	p.Expect(0, need.Tool(t, "openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "30",
		"-subj", "/CN=site", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "own.key", "-out", "own.crt")
	p.Run("install", "1.tar", "--no-start", "--cert", "own.crt", "--key", "own.key")
	p.Run("env", "create", "a", "-i", "hosts.ini")
	assert.Contains(t, p.Run("deploy", "a", "--skip-preflight").Stderr, "valid only until")
}
