package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/spraycan/spraycan/test/mini"
)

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
