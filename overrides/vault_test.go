package overrides

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/secret/vault"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/need"
)

const privateVars = `team: private-team
additional_no_proxy: |-
  {% if team == 'private-team' %}
  {{ 'private.a' | regex_replace('(\w+)\.a', '\1.b') }} , private-c
  {%- else -%} "}}" {% endif %}{# private-d #}{% raw %},private-e{% endraw %}
runc_download_url: "https://me:private-f@private.example/{{ team }}/runc"
containerd_registry_auth: [{registry: "private.example:9000", username: private-g, password: private-h}]
containerd_registries_mirrors:
  - prefix: "private.example:{{ 8000 + 1 }}"
    server: https://private.example:8001
    mirrors:
      - host: "http://{{ team }}.example"
        capabilities: [pull, resolve]
        skip_verify: false
        ca: /etc/private.crt
        header: {Authorization: ["Bearer private-i"]}
`

// The playbook has only a debug task, which connects to no host.
func TestAnsibleMakesTheSameOfOverridesThatBuildOnAVault(t *testing.T) {
	t.Parallel()
	hosts := inventory(t, "")
	dir := filepath.Dir(hosts)
	tree := release(t, "v2.31.0")
	write := func(name, content string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	ansible := func(program string, args ...string) string {
		command := exec.CommandContext(t.Context(), need.Tool(t, program), append(args, "--vault-id=prod@password")...)
		command.Dir = dir
		command.Env = append(os.Environ(), "ANSIBLE_HOME="+t.TempDir(), "LC_ALL=C.UTF-8")
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return string(output)
	}
	require.NoError(t, os.Mkdir(filepath.Join(dir, "group_vars"), 0o700))
	write("group_vars/all.yml", privateVars)
	write("password", "sesame")
	write("play.yml", `- hosts: all[0]
  gather_facts: false
  connection: local
  tasks:
    - debug: {msg: "SEEN {{ [additional_no_proxy, runc_download_url, containerd_registries_mirrors] | to_json }}"}
`)
	in := inputFor(t, tree, manifests.Lock{}, hosts)
	generate := func() (vars, seen string) {
		in.Vault = &vault.Keyring{}
		in.Vault.Add(vault.Options{IDs: []string{"prod@" + filepath.Join(dir, "password")}})
		result, err := Generate(in)
		require.NoError(t, err)
		write("overrides.yml", string(result.Vars))
		output := ansible("ansible-playbook", "-i", hosts, "-e", "@overrides.yml", "play.yml")
		return string(result.Vars), regexp.MustCompile(`SEEN .*`).FindString(output)
	}
	_, plain := generate()
	require.Contains(t, plain, "private.b , private-c,private-e")

	ansible("ansible-vault", "encrypt", "group_vars/all.yml")
	vars, seen := generate()
	assert.NotContains(t, vars, "private")
	assert.Equal(t, plain, seen)
}
