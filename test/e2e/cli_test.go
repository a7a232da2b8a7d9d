package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/harness"
	"github.com/spraycan/spraycan/test/need"
)

func TestInitWritesASpecThatPlans(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	const inventory = `odd: "name" {{ x }} #.ini`
	p.Write(inventory, p.Read("hosts.ini"))
	p.Run("init", "-f", "edge/spraycan.yaml", "--name", "edge", "--kubespray", "kubespray", "-i", inventory, "--os", "none")
	assert.Contains(t, planOf(p.User, "-f", "edge/spraycan.yaml", "--offline").refs("image"), "registry.k8s.io/pause:3.10")
	assert.Contains(t, p.Fail(1, "init", "-f", "edge/spraycan.yaml"), "exists")

	p.Run("init", "-f", "other.yaml", "--kubespray", "2.30.0", "--os", "Ubuntu-24.04,rocky9/aarch64")
	spec, err := manifests.LoadSpec(p.Path("other.yaml"))
	require.NoError(t, err)
	assert.Equal(t, "v2.30.0", spec.Kubespray.Version)
	assert.Equal(t, []manifests.Node{{OS: "ubuntu-24.04", Arch: "amd64"}, {OS: "rocky-9", Arch: "arm64"}}, spec.Nodes)

	assert.Contains(t, p.Fail(2, "init", "-f", "bad.yaml", "--os", "ubunto-24.04"), `did you mean "ubuntu"`)
	assert.NoFileExists(t, p.Path("bad.yaml"))
}

func TestKeygenNeverOverwrites(t *testing.T) {
	t.Parallel()
	u := harness.New(t)
	u.Run("keygen")
	key := u.Read("spraycan.key")
	info, err := os.Stat(u.Path("spraycan.key"))
	require.NoError(t, err)
	assert.EqualValues(t, 0o600, info.Mode().Perm())
	assert.Contains(t, u.Fail(1, "keygen"), "never overwritten")
	u.Write("spraycan.yaml", "name: prod\n")
	u.Fail(2, "build", "--key", "spraycan.key", "-o", "spraycan.key")
	assert.Equal(t, key, u.Read("spraycan.key"))

	assert.Contains(t, u.Fail(2, "build", "--key", "spraycan.pub", "-o", "a.tar"), "holds a PUBLIC KEY")
	u.Write("windows.key", "\ufeff"+strings.ReplaceAll(key, "\n", "\r\n"))
	u.Run("build", "--key", "windows.key", "-o", "a.tar")
	u.Run("verify", "a.tar", "--pub", "spraycan.pub")
}

func TestWrongUsageExitsWithTwo(t *testing.T) {
	t.Parallel()
	u := harness.New(t)
	for args, want := range map[string]string{
		"biuld": "build", "build": `"key"`, "plan --nope": "--nope", "plan": "spraycan init", "verify": "1 arg",
		"trust nope": "nope", "inspect absent.tar": "absent.tar",
	} {
		assert.Contains(t, u.Fail(2, strings.Fields(args)...), want, args)
	}
}

func TestEveryCommandHasHelpWithAnExample(t *testing.T) {
	t.Parallel()
	u := harness.New(t)
	listed, _, _ := strings.Cut(u.Run("--help").Stdout, "Additional Commands")
	_, listed, _ = strings.Cut(listed, "On a connected host:")
	commands := regexp.MustCompile(`(?m)^  (\w+) `).FindAllStringSubmatch(listed, -1)
	require.Greater(t, len(commands), 12)
	for _, command := range commands {
		assert.Regexp(t, `(?s)Examples:.*spraycan `+command[1], u.Run(command[1], "--help").Stdout)
	}
}

func TestBashCompletes(t *testing.T) {
	t.Parallel()
	u := harness.New(t)
	assert.Contains(t, u.Run("__complete", "ver").Stdout, "verify")
	u.Expect(0, need.Tool(t, "bash"), "-n", u.Write("completion.bash", u.Run("completion", "bash").Stdout))
}
