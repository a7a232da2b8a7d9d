package e2e

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/need"
)

func TestTerraformNeverAppliesBesideAnotherState(t *testing.T) {
	need.Tool(t, "tofu")
	p := newInstalled(t)
	const hosts = `output "kubespray_hosts" { value = { cp1 = { groups = ["kube_control_plane", "etcd"] } } }` + "\n"
	p.Write("own/main.tf", hosts)
	p.Expect(0, "tofu", "-chdir=own", "apply", "-auto-approve")
	p.Run("env", "create", "a", "--terraform", "own")
	assert.Contains(t, p.Fail(2, "env", "update", "a", "--apply", "--yes"), "would make them again")

	p.Write("remote/main.tf", hosts+"terraform {\n  backend \"inmem\" {}\n}\n")
	assert.Contains(t, p.Fail(2, "env", "create", "b", "--terraform", "remote", "--apply", "--yes"), `backend "inmem"`)
	assert.NoDirExists(t, p.Path("site/environments/b"))
}

func TestTerraformExampleOfTheDocs(t *testing.T) {
	need.Tool(t, "tofu")
	need.Tool(t, "ansible")
	p := newInstalled(t)
	page, err := os.ReadFile("../../docs/guide/clusters.md")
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
