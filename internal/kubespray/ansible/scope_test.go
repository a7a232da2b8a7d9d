package ansible

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/kubespray/jinja"
)

func scopeOf(t *testing.T, groupVars string) *Scope {
	t.Helper()
	unpack(t, "-- hosts --\nh\n-- group_vars/all/a.yml --\n"+groupVars)
	play, err := loadPlay("", "hosts")
	require.NoError(t, err)
	return play.Scope("h", Context{Facts: Facts(map[string]jinja.Value{"ansible_system": "Linux"})})
}

const secrets = `password: !vault |
  $ANSIBLE_VAULT;1.1;AES256
  00
registry:
  host: example.org
  password: "{{ password }}"
  token: "{{ lookup('password', 'f') }}"
  address: "{{ ansible_default_ipv4.address }}"
`

func TestWhatIsNotReadIsNoObstacle(t *testing.T) {
	value, err := scopeOf(t, secrets).Render("{{ registry.host }}/{{ ansible_facts['system'] }}/{{ ansible_system }}")
	require.NoError(t, err)
	assert.Equal(t, "example.org/Linux/Linux", value)
}

func TestFailuresNameTheVariableToMend(t *testing.T) {
	var chain strings.Builder
	for i := range 300 {
		fmt.Fprintf(&chain, "v%d: '{{ v%d }}'\n", i, i+1)
	}
	for _, c := range []struct{ vars, want string }{
		{secrets + "a: \"{{ password | default('guess') }}\"", "group_vars/all/a.yml:1: password: its value is encrypted"},
		{secrets + "a: \"{{ registry.password | default('guess') }}\"", "a.yml:1: password: its value is encrypted"},
		{secrets + "a: '{{ registry }}'", "a.yml:1: password: its value is encrypted"},
		{secrets + "a: '{{ registry.token }}'", "a.yml:4: registry: "},
		{"a: 'x{{ b }}'\nb: '{{ c | lower }}'\nc: '{{ missing }}'", "a.yml:3: c: 'missing' is undefined"},
		{"a: '{{ b | default(1) }}{{ other }}'\nb: '{{ missing }}'", "a.yml:1: a: 'other' is undefined"},
		{"a: '{{ b.ok }}'\nb: {ok: 1, bad: '{{ missing }}'}", "a.yml:2: b: 'missing' is undefined"},
		{"a: '{{ b }}'\nb: '{{ a | default(1) }}'", "a.yml:1: a: it is defined in terms of itself"},
		{"a: '{{ hostvars.h.a }}'", "a.yml:1: a: it is defined in terms of itself"},
		{"a: '{{ 1 +'", "a.yml:1: a: template syntax error"},
		{"a: '{{ 9 | random }}'", "a.yml:1: a: the filter \"random\""},
		{"a: '{{ v0 }}'\n" + chain.String(), "more than 200 deep"},
		{"a: '{{ hidden }}'\n-- group_vars/all/vault.yml --\n$ANSIBLE_VAULT;1.1", "'hidden' is undefined; if group_vars/all/vault.yml sets it"},
	} {
		t.Run(c.want, func(t *testing.T) {
			_, err := scopeOf(t, c.vars).Value("a")
			assert.ErrorContains(t, err, c.want)
		})
	}
}

func TestRolesSurroundTheInventory(t *testing.T) {
	role := func(text string) []Vars {
		vars, _, err := ParseVars("role", text, FromRole)
		require.NoError(t, err)
		return []Vars{vars}
	}
	scope := scopeOf(t, "b: inventory\nc: inventory").With(role("{a: default, b: default}"), role("c: var"))
	value, err := scope.Render("{{ a }} {{ b }} {{ c }} {{ hostvars.h.c }} {{ hostvars.h.a is defined }}")
	require.NoError(t, err)
	assert.Equal(t, "default inventory var inventory False", value)
	assert.Equal(t, &Variable{Name: "b", Value: "inventory", Source: FromInventory, File: "group_vars/all/a.yml", Line: 1}, scope.Definition("b"))
}
