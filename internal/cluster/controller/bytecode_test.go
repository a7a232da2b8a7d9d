package controller

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/need"
)

const (
	modulePlay = `
- hosts: localhost
  gather_facts: false
  vars: {ansible_python_interpreter: "{{ ansible_playbook_python }}", ansible_pipelining: true}
  tasks:
    - {greet: {password: hunter2}, register: said}
    - debug: {msg: "{{ said.greeting }}; its own path: {{ said.has_own_path }}"}
`
	greetModule = `from ansible.module_utils.basic import AnsibleModule
def main():
    module = AnsibleModule({"password": {"no_log": True}})
    module.exit_json(greeting="100% hello", has_own_path=main.__code__.co_filename == __file__)
main()
`
)

// newModuleDir has the node keep its code in the directory "kept", which does not exist yet.
func newModuleDir(t *testing.T) playDir {
	t.Helper()
	d := newPlayDir(t, map[string]string{
		"play.yml":         modulePlay,
		"library/greet.py": greetModule,
		"hashlib.py":       "raise SystemExit('imported from the working directory')",
	})
	const script = "packages/spraycan_bytecode.py"
	d.Write(script, strings.Replace(d.Read(script), "/run/spraycan-modules", d.Path("kept"), 1))
	return d
}

// kept returns the content of each file in that directory, by its path.
func (d playDir) kept() map[string]string {
	entries, err := os.ReadDir(d.Path("kept"))
	require.NoError(d.T, err)
	files := map[string]string{}
	for _, entry := range entries {
		files["kept/"+entry.Name()] = d.Read("kept/" + entry.Name())
	}
	return files
}

// forgeGreeting changes the code that is kept, so that a run shows whether it has used that.
func (d playDir) forgeGreeting() {
	for name, code := range d.kept() {
		d.Write(name, strings.ReplaceAll(code, "100% hello", "from cache"))
	}
}

func TestANodeKeepsTheCodeOfModules(t *testing.T) {
	t.Parallel()
	d := newModuleDir(t)
	require.NoError(t, os.Mkdir(d.Path("kept"), 0o700))
	assert.Contains(t, d.play(), "100% hello; its own path: True")
	assert.Greater(t, len(d.kept()), 20)
	for name, code := range d.kept() {
		assert.NotContains(t, code, "hunter2", name)
	}

	d.forgeGreeting()
	assert.Contains(t, d.play(), "from cache; its own path: True")
	assert.Contains(t, d.play("SPRAYCAN_STOCK_ANSIBLE=1"), "100% hello")

	// A changed module is compiled again, and so are the shared parts whose files are cut short.
	for name, code := range d.kept() {
		if !strings.Contains(code, "from cache") {
			d.Write(name, code[:len(code)/2])
		}
	}
	d.Write("library/greet.py", strings.Replace(greetModule, "hello", "howdy", 1))
	assert.Contains(t, d.play(), "100% howdy; its own path: True")
}

func TestANodeRunsNoCodeThatOthersCouldHaveWritten(t *testing.T) {
	t.Parallel()
	d := newModuleDir(t)
	assert.Contains(t, d.play(), "100% hello")
	assert.NoDirExists(t, d.Path("kept"))

	require.NoError(t, os.Mkdir(d.Path("kept"), 0o700))
	d.play()
	d.forgeGreeting()
	require.Contains(t, d.play(), "from cache")

	require.NoError(t, os.Chmod(d.Path("kept"), 0o770))
	assert.Contains(t, d.play(), "100% hello", "a group may write there")

	require.NoError(t, os.Chmod(d.Path("kept"), 0o700))
	require.NoError(t, os.Rename(d.Path("kept"), d.Path("elsewhere")))
	require.NoError(t, os.Symlink("elsewhere", d.Path("kept")))
	assert.Contains(t, d.play(), "100% hello", "it is a link")

	t.Run("another's directory", func(t *testing.T) {
		need.Root(t)
		require.NoError(t, os.Remove(d.Path("kept")))
		require.NoError(t, os.Rename(d.Path("elsewhere"), d.Path("kept")))
		require.NoError(t, os.Chown(d.Path("kept"), 1000, 1000))
		assert.Contains(t, d.play(), "100% hello")
	})
}
