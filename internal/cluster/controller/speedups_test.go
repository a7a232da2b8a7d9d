package controller

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/harness"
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
type playDir struct{ *harness.User }

func newPlayDir(t *testing.T, files map[string]string) playDir {
	t.Helper()
	need.Tool(t, "ansible-playbook")
	d := playDir{&harness.User{T: t, Dir: t.TempDir()}} // harness.New would compile spraycan.
	d.Write("packages/jinja2/.keep", "")
	d.Write("packages/sitecustomize.py", "import os, site\nsite.addsitedir(os.path.dirname(__file__))\n")
	for name, content := range files {
		d.Write(name, content)
	}
	require.NoError(t, addSpeedups(d.Path("packages")))
	return d
}

// play runs play.yml on this host, and returns Ansible's output.
func (d playDir) play(variables ...string) string {
	run := exec.Command("ansible-playbook", "-i", "localhost,", "--connection=local", "play.yml")
	run.Dir = d.Dir
	run.Env = append(os.Environ(), "PYTHONPATH="+d.Path("packages"), "HOME="+d.Dir, "LC_ALL=C.UTF-8")
	run.Env = append(run.Env, variables...)
	output, err := run.CombinedOutput()
	require.NoError(d.T, err, string(output))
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
