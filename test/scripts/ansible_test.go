package scripts

import (
	"fmt"
	"os"
	"slices"

	"github.com/spraycan/spraycan/test/need"
)

func init() {
	register(map[string]command{"evaluate": {run: (*script).evaluate, minArgs: 1}})
}

const showPlay = `- hosts: all
  gather_facts: false
  connection: local
  roles: [variables]
  tasks:
    - copy:
        dest: "{{ playbook_dir }}/{{ inventory_hostname }}.json"
        content: >-
          {{ (%s) | to_json }}
      vars: {ansible_python_interpreter: "{{ ansible_playbook_python }}"}
`

// evaluate takes only the variables of kubespray's role, so that none of its tasks can run here.
func (s *script) evaluate(args []string) {
	s.Check(os.RemoveAll(s.MkAbs("show")))
	for _, dir := range []string{"defaults", "vars"} {
		s.copyDir([]string{"run/kubespray/roles/kubespray_defaults/" + dir, "show/roles/variables/" + dir})
	}
	s.writeFile("show/show.yml", fmt.Sprintf(showPlay, args[0]))
	flags := slices.Concat(args[1:], []string{"-e", "@run/overrides.yml", "show/show.yml"})
	s.run(0, need.Tool(s.t, "ansible-playbook"), flags...)
}
