package overrides

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/manifests"
)

func hostsTasks(blockLog, mode, taskLog string) string {
	const loop = "      loop: '{{ containerd_registries_mirrors }}'\n"
	return "- template: src=other.j2 dest=/other\n- name: registries\n" + blockLog + "  block:\n" +
		"    - file: {path: '/certs.d/{{ item.prefix }}', state: directory, mode: '0755'}\n" + loop + taskLog +
		"    - template:\n        src: hosts.toml.j2\n        dest: '/certs.d/{{ item.prefix }}/hosts.toml'\n" + mode + loop + taskLog
}

func generateWithHostsTasks(t *testing.T, tasks string, site Endpoint) (*Result, error) {
	tree := tinyTree("").(fstest.MapFS)
	tree[containerdTasks] = &fstest.MapFile{Data: []byte(tasks)}
	in := inputFor(t, tree, manifests.Lock{})
	in.Sites = []Endpoint{site}
	return Generate(in)
}

func TestContainerdsLoginIsInNoLogAndNoOpenFile(t *testing.T) {
	const (
		blockLog = "  no_log: \"{{ not (unsafe_show_logs | bool) }}\"\n"
		taskLog  = "      no_log: true\n"
		private  = "        mode: \"0640\"\n"
		open     = "        mode: \"0644\"\n"
	)
	for name, c := range map[string]struct{ tasks, want string }{
		"as released":       {hostsTasks(blockLog, private, ""), ""},
		"stricter":          {hostsTasks("", "        mode: 0600\n", taskLog), ""},
		"a backport":        {hostsTasks("", private, ""), hostsTasks("", private, taskLog)},
		"a block that logs": {hostsTasks("  no_log: false\n", private, ""), hostsTasks("  no_log: false\n", private, taskLog)},
		"open to all":       {hostsTasks(blockLog, open, ""), hostsTasks(blockLog, private, "")},
		"with neither":      {hostsTasks("", "", ""), hostsTasks("", private, taskLog)},
	} {
		result, err := generateWithHostsTasks(t, c.tasks, closed(siteURL))
		require.NoError(t, err, name)
		assert.Equal(t, c.want, string(result.Patched[containerdTasks]), name)
	}
	for _, tasks := range []string{hostsTasks(blockLog, private, "      no_log: false\n"), strings.ReplaceAll(hostsTasks(blockLog, open, ""), "/hosts.toml", "/{{ name }}")} {
		_, err := generateWithHostsTasks(t, tasks, closed(siteURL))
		assert.ErrorIs(t, err, fault.Usage, tasks)
		assert.ErrorContains(t, err, "to keep containerd's login", tasks)

		result, err := generateWithHostsTasks(t, tasks, Endpoint{URL: siteURL})
		require.NoError(t, err, "with no login there is nothing to hide")
		assert.Empty(t, result.Patched)
	}
}

func TestAForkThatWritesHostsTomlElsewhereIsAGap(t *testing.T) {
	_, err := generateWithHostsTasks(t, "- include_tasks: registries.yml", closed(siteURL))
	assert.ErrorIs(t, err, fault.Missing)
	assert.ErrorContains(t, err, "does not write hosts.toml")
}
