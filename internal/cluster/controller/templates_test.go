package controller

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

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

func TestRealAnsibleGivesTheSameWithTheTemplateCache(t *testing.T) {
	playbook := need.Tool(t, "ansible-playbook")
	dir := t.TempDir()
	packages := filepath.Join(dir, "packages")
	files := map[string]string{
		"play.yml":                  templatePlay,
		"plain.j2":                  "{{ playbook_dir }}",
		"other.j2":                  "#jinja2:variable_start_string:'[%',variable_end_string:'%]'\n{{ playbook_dir }}",
		"lookup_plugins/kept.py":    keptLookup,
		"packages/jinja2/.keep":     "",
		"packages/sitecustomize.py": "import os, site\nsite.addsitedir(os.path.dirname(__file__))\n",
	}
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	require.NoError(t, addTemplateCache(packages))
	run := exec.Command(playbook, "-i", "localhost,", "play.yml")
	run.Dir = dir
	run.Env = append(os.Environ(), "PYTHONPATH="+packages, "HOME="+dir, "LC_ALL=C.UTF-8")
	output, err := run.CombinedOutput()
	require.NoError(t, err, string(output))
}
