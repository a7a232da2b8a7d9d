package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/spraycan/spraycan/test/mini"
)

func TestInventoryFilesAreReadAsAnsibleReadsThem(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	const version = "kube_version: " + mini.Older + "\n"
	for _, start := range []string{"a: [https://a.example/x?y=1]\n", `a: "a\/b"` + "\n", "%YAML 1.2\n---\n"} {
		p.Write("group_vars/all.yml", start+version)
		assert.Contains(t, planOf(p.User).refs("file"), mini.KubeURL("kubelet", mini.Older, "amd64"))
	}
	for content, want := range map[string]string{
		"\xff\xfea\x00:\x00 \x001\x00": "all.yml: the file is in UTF-16",
		"a: b\n\ufeff" + version:       "line 2 has a byte order mark",
		"a: =\n":                       "all.yml:1: Ansible cannot read = as a value",
	} {
		p.Write("group_vars/all.yml", content)
		assert.Contains(t, p.Fail(2, "plan"), want)
	}
}

func TestAWindows1252ByteInTheSpecGetsItsLine(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.Write("spraycan.yaml", "name: prod\n\n# Z\xfcrich\n")
	assert.Contains(t, p.Fail(2, "plan"), "spraycan.yaml: line 3 has a character that is not UTF-8")
}

func TestNineThousandNestedGroupsAreQuick(t *testing.T) {
	p := newMiniProject(t)
	var nested strings.Builder
	for i := range 9000 {
		fmt.Fprintf(&nested, "[g%d:children]\ng%d\n", i, i+1)
	}
	p.Write("hosts.ini", mini.Inventory+nested.String()+"[g9000:children]\nkube_node\n")
	command := p.Command(p.Binary, "plan")
	assert.Contains(t, p.Exec(command).Stdout, "kubelet")
	assert.Less(t, command.ProcessState.UserTime(), 3*time.Second)
}
