package overrides

import (
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/kubespray/ansible"
	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/need"
)

func TestACredentialThatCannotStayInTheInventoryIsRefused(t *testing.T) {
	_, err := Generate(inputFor(t, tinyTree(""), manifests.Lock{}, inventory(t,
		`containerd_registries_mirrors: [{prefix: a.example, mirrors: [{host: "https://a.example", header: {Authorization: hunter2}}]}]`)))
	require.ErrorContains(t, err, "give that a variable of its own")
	assert.ErrorIs(t, err, fault.Usage)
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestCredentialsAreReadFromTheInventory(t *testing.T) {
	file := filepath.Join(t.TempDir(), "all.yml")
	const content = "v: [{password: 20240101, apiKey: hunter2, header: {X-Team: hunter2}, key: label, port: 5000}]"
	require.NoError(t, os.WriteFile(file, []byte(content), 0o600))
	vars, _, err := ansible.ParseVars(file, content, ansible.FromInventory)
	require.NoError(t, err)
	value, err := lookups{}.hide(vars["v"])
	require.NoError(t, err)
	from := "{{ (lookup('file', '" + file + "') | from_yaml)['v'][0]"
	want := jinja.NewDict("password", from+"['password'] }}", "apiKey", from+"['apiKey'] }}",
		"header", jinja.NewDict("X-Team", from+"['header']['X-Team'] }}"), "key", "label", "port", int64(5000))
	assert.Equal(t, []jinja.Value{want}, value)
}

func TestATemplateMayReferToACredentialButNotSpellItOut(t *testing.T) {
	hide := func(key, template string) (jinja.Value, error) {
		return lookups{}.hide(&ansible.Variable{Name: key, Value: template, Source: ansible.FromInventory})
	}
	for template, key := range map[string]string{
		"https://{{ user }}:hunter2@a.example":       "host",
		"Basic {{ 'me:hunter2' | b64encode }}":       "header",
		"{{ token | default('abc') }}":               "header",
		"--set a.token={{ token | default('abc') }}": "flags",
	} {
		_, err := hide(key, template)
		assert.ErrorContains(t, err, "give that a variable of its own", template)
	}
	for template, key := range map[string]string{
		"https://me:{{ word }}@a.example": "host",
		"Basic {{ vault_login }}":         "header",
		"{{ token | default('') }}":       "header",
	} {
		value, err := hide(key, template)
		assert.NoError(t, err, template)
		assert.Equal(t, template, value)
	}
}

func TestFlagsAreRefusedOnlyForASureCredential(t *testing.T) {
	const doubtful, sure = "--set image.pullSecret=regcred", "--set azure.clientSecret=hunter2"
	file := filepath.Join(t.TempDir(), "all.yml")
	hide := func(flags string) (jinja.Value, error) {
		return lookups{}.hide(&ansible.Variable{Name: "flags", Value: flags, File: file, Source: ansible.FromInventory})
	}
	require.NoError(t, os.WriteFile(file, []byte("all: {vars: {flags: out of a lookup's reach}}"), 0o600))
	value, err := hide(doubtful)
	require.NoError(t, err)
	assert.Equal(t, doubtful, value)
	_, err = hide(sure)
	require.ErrorContains(t, err, "give that a variable of its own")

	for _, flags := range []string{doubtful, sure} {
		require.NoError(t, os.WriteFile(file, []byte("flags: "+flags), 0o600))
		value, err = hide(flags)
		require.NoError(t, err)
		assert.Contains(t, value, "lookup('file'")
	}
}

// Users copy kubespray's definitions into their inventories.
func TestNoTextOfAReleaseIsTakenForACredential(t *testing.T) {
	t.Parallel()
	fixtures, texts := os.DirFS(need.Shared(t, "kubespray/fixtures")), map[string]bool{}
	require.NoError(t, fs.WalkDir(fixtures, ".", func(file string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(file) != ".yml" && path.Ext(file) != ".yaml" {
			return err
		}
		content, err := fs.ReadFile(fixtures, file)
		require.NoError(t, err)
		vars, _, err := ansible.ParseVars(file, string(content), ansible.FromInventory)
		for name, v := range vars {
			mapScalars(v.Value, []jinja.Value{name}, func(keys []jinja.Value, leaf jinja.Value) jinja.Value {
				texts[jinja.Str(leaf)] = texts[jinja.Str(leaf)] || slices.ContainsFunc(keys, holdsSecret)
				return leaf
			})
		}
		return err
	}))
	require.Greater(t, len(texts), 1000)
	for text, underSecretKey := range texts {
		if jinja.IsTemplate(text) {
			assert.False(t, secret.InTemplate(text, underSecretKey), text)
		} else {
			assert.False(t, secret.InValue("", text) || secret.MayBeInText(text), text)
		}
	}
}

func TestOnlyASpelledLoginIsDroppedFromAURL(t *testing.T) {
	assert.Equal(t, "https://a.example/f", withoutLogin("https://{{ user }}:hunter2@a.example/f"))
	const external = "https://me:{{ vaulted }}@inside.example/f"
	assert.Equal(t, external, withoutLogin(external))
}

// The playbook has only a debug task, which connects to no host.
func TestAnsibleGetsTheCredentialsThatTheOverridesLack(t *testing.T) {
	t.Parallel()
	playbook, hosts := need.Tool(t, "ansible-playbook"), inventory(t, "")
	dir := filepath.Dir(hosts)
	write := func(name, content string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	require.NoError(t, os.Mkdir(filepath.Join(dir, "group_vars"), 0o700))
	write("group_vars/all.yml", `user: me
word: hunter2
kube_network_plugin: cilium
cilium_install_extra_flags: --version 1.19.1 --set azure.clientSecret=hunter2
runc_download_url: "https://{{ user }}:hunter2@files.example/runc"
containerd_registry_auth: "{% if true %}[{'registry': 'b.example', 'password': 'hunter2'}]{% endif %}"
containerd_registries_mirrors:
  - {prefix: a.example, mirrors: [{host: "https://me:{{ word }}@a.example", header: {Authorization: "Bearer {{ word }}"}}]}
`)
	result, err := Generate(inputFor(t, release(t, "v2.31.0"), manifests.Lock{}, hosts))
	require.NoError(t, err)
	assert.NotContains(t, string(result.Vars), "hunter2")

	write("overrides.yml", string(result.Vars))
	write("play.yml", `- hosts: all
  gather_facts: false
  connection: local
  vars: {own: "{{ (containerd_registries_mirrors | selectattr('prefix', '==', 'a.example') | first).mirrors[0] }}"}
  tasks: [{debug: {msg: "{{ cilium_install_extra_flags }}; {{ runc_download_url }}; {{ own.host }}; {{ own.header.Authorization }}"}}]
`)
	command := exec.CommandContext(t.Context(), playbook, "-i", hosts, "-e", "@overrides.yml", "play.yml")
	command.Dir, command.Env = dir, append(os.Environ(), "ANSIBLE_HOME="+t.TempDir(), "LC_ALL=C.UTF-8")
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.Contains(t, string(output), "--version 1.19.1 --set azure.clientSecret=hunter2 --repository "+charts+"; "+
		siteURL+"/bundles/prod/2/files/files.example/runc; https://me:hunter2@a.example; Bearer hunter2")
}
