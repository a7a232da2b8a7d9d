package e2e

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/need"
)

func newInstalled(t *testing.T) *project {
	t.Parallel()
	p := newMiniProject(t)
	p.build("1.tar")
	p.Run("install", "1.tar", "--pub", p.Pub, "--address", "127.0.0.1:1", "--no-start")
	return p
}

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

func TestTerraformExampleOfTheDocs(t *testing.T) {
	need.Tool(t, "tofu")
	need.Tool(t, "ansible")
	p := newInstalled(t)
	page, err := os.ReadFile("../../docs/terraform.md")
	require.NoError(t, err)
	p.Write("infra/main.tf", string(regexp.MustCompile("(?s)```hcl\n(.*?)```").FindSubmatch(page)[1]))
	const secret = "hunter{{ 2 }}"
	p.Env = append(p.Env, "TF_VAR_sudo_password="+secret)

	assert.Contains(t, p.Fail(2, "env", "create", "a", "--terraform", "infra"), "--apply")
	created := p.Run("env", "create", "a", "--terraform", "infra", "--apply", "--yes")
	assert.NotContains(t, created.Stdout+created.Stderr, "hunter")
	assert.NoFileExists(t, p.Path("infra/terraform.tfstate"))
	assert.Contains(t, p.Fail(2, "env", "remove", "a"), "terraform.tfstate")

	p.Write("outputs.json", p.Expect(0, "tofu", "output", "-json", "-state=site/environments/a/terraform/terraform.tfstate").Stdout)
	p.Run("env", "create", "b", "--terraform", "outputs.json")
	assert.Equal(t, p.Read("site/environments/a/terraform/hosts.yml"), p.Read("site/environments/b/terraform/hosts.yml"))
	seen := p.Run("exec", "b", "--", "ansible", "kube_node", "-c", "local", "-m", "debug", "-a", "msg={{ip}}/{{ansible_become_password}}")
	assert.Contains(t, seen.Stdout, "192.0.2.11/"+secret)
}
