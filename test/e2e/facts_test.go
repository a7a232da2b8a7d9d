package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/spraycan/spraycan/test/mini"
)

// notingAnsible notes each playbook with its arguments, and the hosts that have facts as it starts.
// To it, the hosts whose facts are asked for are down.
const notingAnsible = `#!/bin/sh
while [ "$1" != --become ]; do shift; done
playbook=${2##*/}
shift 2
echo "$playbook $* |" $(ls "$ANSIBLE_CACHE_PLUGIN_CONNECTION") >>calls
[ "$playbook" != facts.yml ]
`

func TestWhatKubesprayNeedsForALimitAndForAReset(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	p.Write("kubespray/playbooks/facts.yml", "[]\n")
	p.build("1.tar")
	p.install("1.tar")
	p.Run("env", "create", "a", "-i", "hosts.ini")
	p.Fake("ansible-playbook", notingAnsible)
	calls := func(action string, args ...string) string {
		p.Write("calls", "")
		p.Run(append([]string{action, "a", "--skip-preflight"}, args...)...)
		return p.Read("calls")
	}
	const facts, addresses = "site/environments/a/facts/", `{"ansible_default_ipv4": {}}`

	// worker2 is a new machine under an old name, and a failed run has left little of worker1.
	p.Write(facts+"cp1", addresses)
	p.Write(facts+"worker1", `{"discovered_interpreter_python": "/usr/bin/python3"}`)
	p.Write(facts+"worker2", addresses)
	assert.Equal(t, `nodes.yml -l *2 | cp1 worker1
facts.yml -l *2 --skip-tags=bootstrap_os,bootstrap-os --limit=worker1,worker2 | cp1 worker1
scale.yml -l *2 | cp1 worker1
`, calls("scale", "--", "-l", "*2"))

	p.Write(facts+"worker1", addresses)
	assert.Equal(t, "nodes.yml -l worker2 | cp1 worker1\nscale.yml -l worker2 | cp1 worker1\n", calls("scale", "--", "-l", "worker2"))

	p.Write("hosts.ini", mini.Inventory+"[all:vars]\nkube_version="+mini.Older+"\n")
	p.Fail(4, "deploy", "a")
	assert.Equal(t, "nodes.yml  |\nreset.yml -e reset_confirmation=yes |\n", calls("reset", "--yes"))
}
