package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/spraycan/spraycan/test/need"
)

// printed returns the answer of a host on which control-plane.sh has printed some results.
func printed(results ...string) map[string]string {
	return map[string]string{"output": "spraycan:" + strings.Join(results, "\nspraycan:") + "\n"}
}

// member returns what is found on a host of a cluster of three, in which the third member of etcd is silent.
func member(number int) map[string]string {
	var members, health []string
	for id := 1; id <= 3; id++ {
		url := fmt.Sprintf("https://192.0.2.%d", id)
		members = append(members, fmt.Sprintf(`{"ID":%d,"peerURLs":["%s:2380"],"clientURLs":["%[2]s:2379"]}`, id, url))
		health = append(health, fmt.Sprintf(`{"endpoint":"%s:2379","health":%t}`, url, id != 3))
	}
	return printed("answers=yes", "etcd_ca=yes", "etcd_data=yes",
		fmt.Sprintf("endpoint=192.0.2.%d:6443", number),
		fmt.Sprintf(`etcd_status=[{"Status":{"header":{"cluster_id":7,"member_id":%d}}}]`, number),
		`etcd_members={"members":[`+strings.Join(members, ",")+"]}",
		"etcd_health=["+strings.Join(health, ",")+"]")
}

// cannedSSH runs nothing. It notes each step of control-plane.sh, and prints the file of that host and step.
// A step with no file fails, and a host with no directory is down.
const cannedSSH = `#!/bin/sh
for word; do host=$command command=$word; done
cd "$HOME/canned/$host" 2>/dev/null || { echo "No route to host" >&2; exit 255; }
case $command in
*mkdir*) echo "ansible-tmp-1=/tmp/ansible-tmp-1" ;;
*"dd of="*) cat >/dev/null ;;
*BIN_DIR=*)
	echo "$command" >>commands
	cat "$(echo "$command" | sed 's/.*control-plane.sh \([a-z_]*\).*/\1/')"
	;;
esac
`

func TestRealAnsibleStopsARecoveryAtTheNodeThatFails(t *testing.T) {
	need.Tool(t, "ansible-playbook")
	p := newThreeControlPlanes(t)
	p.Env = append(p.Env, "ANSIBLE_SSH_EXECUTABLE="+p.WriteScript("ssh", cannedSSH),
		"ANSIBLE_SSH_TRANSFER_METHOD=piped", "ANSIBLE_REMOTE_USER=root")
	p.Write("canned/cp1/look", member(1)["output"])
	p.Write("canned/cp2/look", member(2)["output"])
	assert.Contains(t, p.Fail(2, "recover", "a", "--dry-run"), "cp3 does not answer: ")

	p.Write("canned/cp3/look", printed("answers=yes")["output"])
	for _, file := range []string{"cp1/remove_members", "cp1/forget_certificates", "cp1/move_kubeconfigs"} {
		p.Write("canned/"+file, "")
	}
	p.Write("canned/cp1/find_endpoint", printed("endpoint=192.0.2.3:6443")["output"])
	assert.Contains(t, p.Fail(5, "recover", "a", "--skip-preflight"), "pointing the cluster at the API server of cp1")
	commands := p.Read("canned/cp1/commands")
	assert.Regexp(t, "LOST_MEMBERS=192.0.2.3 .* remove_members", commands)
	assert.Regexp(t, "NEW_HOSTS=cp3 .* forget_certificates", commands)
	assert.Regexp(t, "OLD_ENDPOINT=192.0.2.3:6443 .* move_kubeconfigs", commands)
	assert.NotContains(t, commands, "move_config_maps", "cp2 has failed before that")
	assert.NotContains(t, commands, "go_on_alone")
}
