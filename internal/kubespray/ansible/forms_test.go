package ansible

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/internal/kubespray/jinja"
	"github.com/spraycan/spraycan/test/need"
)

const (
	refused  = "refused"
	varsFile = "group_vars/all.yml"
)

// forms are files as people type them, with the value of v that the host h has then.
var forms = []struct{ file, content, want string }{
	{varsFile, "v: [https://a.example/x?y=1, what?, a ? b]", "['https://a.example/x?y=1', 'what?', 'a ? b']"},
	{varsFile, "v:\n  ? a\n  : {? b}", "{'a': {'b': None}}"},
	{varsFile, `v: ["a\/b", 'a\/b', a\/b, "\\/", 'a\']`, `['a/b', 'a\\/b', 'a\\/b', '\\/', 'a\\']`},
	{varsFile, "# c\n%YAML 1.2\n---\nv: yes", "True"},
	{varsFile, "\ufeffv: 1\r\n\ufeff# joined\r\n", "1"},
	{varsFile, "v:\n\ufeffw: 1", "{'w': 1}"},
	{varsFile, "v: {=: '='}", "{'=': '='}"},
	{varsFile, "v: [fd00::1, {a: }]", "['fd00::1', {'a': None}]"},
	{varsFile, "[]", "None"},
	{varsFile, "\xff\xfev\x00:\x00 \x001\x00", refused},
	{varsFile, "w: a\n\ufeffv: 1", refused},
	{varsFile, "# caf\xe9\nv: 1", refused},
	{varsFile, "v: =", refused},
	{varsFile, "v: <<", refused},
	{varsFile, "v: 2024-02-30", refused},
	{varsFile, "v: 0x_", refused},
	{varsFile, `v: "it\'s"`, refused},
	{varsFile, "v: {a:, b:}", refused},
	{varsFile, "v: [fd00::]", refused},
	{varsFile, "v: &a 1\nw: &a 2", refused},
	{varsFile, "v: !mine [a]", refused},
	{varsFile, "v: !!int a", refused},
	{varsFile, "v: {<<: ~}", refused},
	{"more.yml", "a: {hosts: {h: ''}, vars: {v: 1}}", "1"},
	{"more.yml", "a: {hosts: {h: , a: {v: 1}}}", "1"},
	{"more.yml", "a: {hosts: {01: }}", refused},
	{"more.yml", "no: {hosts: h}", refused},
	{"more.yml", "a: {children: {b: c}}", refused},
	{"more.yml", "a: {vars: 1}", refused},
	{"more.ini", "# caf\xe9\n[a]\nh v=1", "1"},
	{"more.ini", "\ufeff[a]\nh v=1", refused},
	{"more.ini", "[a]\nh v=1 \\\n  w=2", refused},
	{"more.ini", "[a]\n'' v=1", refused},
	{"more.toml", "[a.hosts]\nh = {v = {z = 1, a = [1.5, true, 'no']}}", "{'z': 1, 'a': [1.5, True, 'no']}"},
	{"more.toml", "[b]\nchildren = ['a']\nvars.v = 'b'\n[a.hosts.h]", "'b'"},
	{"more.toml", "[[all.vars.v]]\nz = '{'\n[[all.vars.v]]\nz = [\n1,\n]", "[{'z': '{'}, {'z': [1]}]"},
	{"more.toml", "[a]\nhosts = ['h']", refused},
	{"more.toml", "[a.hosts]\nh = {v = 1,\nw = 2}", refused},
	{"more.toml", "[a.hosts]\nh = {v = 1,}", refused},
}

// writeForm returns the sources of an inventory that has the host h, and one more file.
func writeForm(t *testing.T, name, content string) []string {
	dir := t.TempDir()
	sources := []string{filepath.Join(dir, "hosts.ini")}
	require.NoError(t, os.Mkdir(filepath.Join(dir, "group_vars"), 0o700))
	require.NoError(t, os.WriteFile(sources[0], []byte("h\n"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	if name != varsFile {
		sources = append(sources, filepath.Join(dir, name))
	}
	return sources
}

func TestFilesAsPeopleTypeThem(t *testing.T) {
	for _, form := range forms {
		play, err := loadPlay("", writeForm(t, form.file, form.content)...)
		if form.want == refused {
			assert.ErrorContains(t, err, form.file, "%q", form.content)
		} else if assert.NoError(t, err, "%q", form.content) {
			value, _, _ := play.Scope("h", Context{}).Lookup("v")
			assert.Equal(t, form.want, jinja.Repr(value), "%q", form.content)
		}
	}
}

// readForms runs in Ansible's Python, as starting ansible-inventory for each form would take a minute.
const readForms = `
import json, sys
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible.vars.manager import VariableManager
for sources in json.load(sys.stdin):
    try:
        loader = DataLoader()
        inventory = InventoryManager(loader, sources)
        print(repr(VariableManager(loader, inventory).get_vars(host=inventory.get_host("h")).get("v")))
    except Exception:
        print("refused")
`

func TestRealAnsibleReadsTheFormsAlike(t *testing.T) {
	shebang, _, _ := strings.Cut(contents(need.Tool(t, "ansible-inventory")), "\n")
	python := strings.Fields(strings.TrimPrefix(shebang, "#!"))
	if !strings.Contains(shebang, "python") {
		need.Lack(t, "an ansible-inventory that names its Python")
	}
	var inventories [][]string
	for _, form := range forms {
		inventories = append(inventories, writeForm(t, form.file, form.content))
	}
	input, err := json.Marshal(inventories)
	require.NoError(t, err)
	command := exec.CommandContext(t.Context(), python[0], append(python[1:], "-c", readForms)...)
	command.Stdin = strings.NewReader(string(input))
	command.Env = append(os.Environ(), "ANSIBLE_HOME="+t.TempDir(), "LC_ALL=C.UTF-8",
		"ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED=1")
	output, err := command.Output()
	require.NoError(t, err)
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	require.Len(t, lines, len(forms))
	for i, form := range forms {
		assert.Equal(t, form.want, lines[i], "%q", form.content)
	}
}

func TestQuotedTextSurvivesTheDisguise(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[a\\/'"?:, \[{]{0,8}`).Draw(t, "text")
		single := "'" + strings.ReplaceAll(text, "'", "''") + "'"
		double := strings.ReplaceAll(fmt.Sprintf("%q", text), "/", `\/`)
		vars, _, err := ParseVars("f", "v: ["+single+", "+double+"]", FromInventory)
		require.NoError(t, err)
		require.Equal(t, []jinja.Value{text, text}, vars["v"].Value)
	})
}
