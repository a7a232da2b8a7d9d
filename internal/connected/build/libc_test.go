package build

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/connected/project"
	"github.com/spraycan/spraycan/internal/versions"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/need"
)

func TestAnInstallerThatNeedsANewerLibcThanTheNodesIsAGap(t *testing.T) {
	out, err := exec.Command(need.Tool(t, "getconf"), "GNU_LIBC_VERSION").Output()
	if err != nil || versions.Compare(strings.Fields(string(out))[1], "2.34") < 0 {
		need.Lack(t, "glibc 2.34 or later")
	}
	dynamic := need.Tool(t, "ls")
	check := func(system string) error {
		proj := &project.Project{Spec: &manifests.Spec{Nodes: []manifests.Node{{OS: system}}}}
		return checkLibc(proj, dynamic)
	}
	require.ErrorContains(t, check("rocky-8.10"), "cannot start on rocky-8.10")
	require.ErrorContains(t, check("ubuntu-20.04"), "installer-libc")
	assert.NoError(t, check("debian-13"))
}
