package controller

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/need"
)

const templatePlay = `
- hosts: localhost
  gather_facts: false
  vars:
    double: "{{ item * 2 }}"
    chance: "{{ 1000000000 | random }}"
  tasks:
    - name: A kept template is evaluated at each use
      assert: {that: "double | int == item * 2"}
      loop: [1, 2]
    - name: What Jinja works out while it compiles is not kept
      set_fact: {first: "{{ chance }}", second: "{{ chance }}"}
    - assert: {that: "first != second"}
    - name: Other delimiters give other code
      assert: {that: "lookup('template', 'plain.j2') != lookup('template', 'other.j2')"}
    - name: A wrong template still fails
      debug: {msg: "{{ double | no_such_filter }}"}
      register: wrong
      ignore_errors: true
    - assert: {that: "'no_such_filter' in wrong.msg"}
    - name: This worker has what only the first has compiled
      assert: {that: "'item * ' ~ 2 in lookup('kept')"}
`

const keptLookup = `import spraycan_templates
from ansible.plugins.lookup import LookupBase
class LookupModule(LookupBase):
    def run(self, terms, variables=None):
        return [" ".join(spraycan_templates.compiled).replace("{", "")]
`

// playDir is a directory of playbooks, for the Ansible on PATH with the speed-ups.
type playDir struct {
	*testing.T
	dir string
}

func newPlayDir(t *testing.T, files map[string]string) playDir {
	t.Helper()
	need.Tool(t, "ansible-playbook")
	d := playDir{t, t.TempDir()}
	d.write("packages/jinja2/.keep", "")
	d.write("packages/sitecustomize.py", "import os, site\nsite.addsitedir(os.path.dirname(__file__))\n")
	for name, content := range files {
		d.write(name, content)
	}
	require.NoError(t, addSpeedups(d.path("packages")))
	return d
}

func (d playDir) path(name string) string { return filepath.Join(d.dir, name) }

func (d playDir) write(name, content string) {
	require.NoError(d, os.MkdirAll(filepath.Dir(d.path(name)), 0o755))
	require.NoError(d, os.WriteFile(d.path(name), []byte(content), 0o644))
}

func (d playDir) read(name string) string {
	content, err := os.ReadFile(d.path(name))
	require.NoError(d, err)
	return string(content)
}

// play runs play.yml on this host, and returns Ansible's output.
func (d playDir) play(variables ...string) string {
	run := exec.Command("ansible-playbook", "-i", "localhost,", "--connection=local", "play.yml")
	run.Dir = d.dir
	run.Env = append(os.Environ(), "PYTHONPATH="+d.path("packages"), "HOME="+d.dir, "LC_ALL=C.UTF-8")
	run.Env = append(run.Env, variables...)
	output, err := run.CombinedOutput()
	require.NoError(d, err, string(output))
	return string(output)
}

func TestRealAnsibleGivesTheSameWithTheTemplateCache(t *testing.T) {
	t.Parallel()
	d := newPlayDir(t, map[string]string{
		"play.yml":               templatePlay,
		"plain.j2":               "{{ playbook_dir }}",
		"other.j2":               "#jinja2:variable_start_string:'[%',variable_end_string:'%]'\n{{ playbook_dir }}",
		"lookup_plugins/kept.py": keptLookup,
	})
	assert.Contains(t, d.play(), "failed=0")
}
