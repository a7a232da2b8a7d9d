package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/spraycan/spraycan/test/mini"
)

// handWritten has one of each file that people edit. Each changes the plan, and has an indented second line.
var handWritten = map[string]string{
	"spraycan.yaml":          "kubespray:\n  source: kubespray\nname: prod\ninventories: [inv]\ncontroller: false\ngalaxy: galaxy.yml\naddons: [./shop]\n",
	"inv/hosts.ini":          "# the cluster\n" + mini.Inventory + "[all:vars]\nteam=red\n",
	"inv/more.yml":           "all:\n  vars:\n    shard: 7\n",
	"inv/group_vars/all.yml": "mirror:\n  use: true\ncalico_node_image_repo: example.org/{{ team }}{{ shard if mirror.use }}\n",
	"galaxy.yml":             "roles:\n  - name: acme.web\n    version: 1.10.0\n",
	"shop/addon.yaml":        "images:\n  - example.org/shop:1\nname: shop\n",
}

func TestFilesAsPeopleSaveThemGiveTheSamePlanOrNameTheCause(t *testing.T) {
	t.Parallel()
	p := newMiniProject(t)
	save := func(change func(string) string) {
		for name, content := range handWritten {
			p.Write(name, change(content))
		}
	}
	replace := func(pairs ...string) func(string) string { return strings.NewReplacer(pairs...).Replace }
	save(replace())
	clean := planOf(p.User, "--offline")
	require.Subset(t, clean.refs("image"), []string{"example.org/red7:v3.31.5", "example.org/shop:1"})
	require.Equal(t, []string{"acme.web,1.10.0"}, clean.refs("galaxy"))

	for name, change := range map[string]func(string) string{
		"CRLF": replace("\n", "\r\n"), "CR": replace("\n", "\r"), "blank lines and spaces": replace("\n", "  \n\n"),
		"other booleans":  replace("true", "Yes", "false", "off"),
		"byte order mark": func(s string) string { return "\ufeff" + s },
		"no last newline": strings.TrimSpace,
		"UTF-16": func(s string) string {
			encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			require.NoError(t, err)
			return encoded
		},
	} {
		save(change)
		assert.Equal(t, clean, planOf(p.User, "--offline"), name)
	}

	save(replace())
	for name, content := range handWritten {
		if strings.HasSuffix(name, ".ini") {
			continue
		}
		for cause, slip := range map[string]string{
			"line 2 is indented with a tab": strings.Replace(content, "\n  ", "\n\t", 1),
			"line 1 has a no-break space":   "a:\u00a0b\n" + content,
			"line 1 is a Markdown fence":    "```yaml\n" + content + "```\n",
		} {
			p.Write(name, slip)
			assert.Regexp(t, name+": .*"+cause, p.Fail(2, "plan", "--offline"))
		}
		p.Write(name, content)
	}
}
