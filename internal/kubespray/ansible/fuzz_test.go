package ansible

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

// requireSound checks what every reader of an inventory relies on, and evaluates a host's variables.
func requireSound(t *testing.T, inv *Inventory) {
	if len(inv.hosts) > 1000 {
		return
	}
	inv.reconcile()
	require.Len(t, inv.Members("all"), len(inv.hosts), "every host is in all")
	ranks := inv.ranks()
	for _, g := range inv.groups {
		for _, child := range g.children {
			require.Less(t, ranks[g], ranks[child], "a child's variables beat its parent's")
		}
	}
	play, err := NewPlay(inv, "all", Dir{FS: fstest.MapFS{}}, nil)
	require.NoError(t, err)
	for _, name := range play.Hosts[:min(len(play.Hosts), 2)] {
		scope := play.Scope(name, Context{})
		for _, variable := range (scopeVars{scope}).Keys() {
			_, _ = scope.Value(variable) // An error is a fine answer, and a panic is not.
		}
	}
}

func FuzzINI(f *testing.F) {
	for _, seed := range []string{
		"h\n[a]\nn[01:03]:22 x='{{ y }}' y=\"[1, {'k': None}]\" # c\n[b:children]\na\n[b:vars]\nansible_group_priority=2\nz={{ hostvars.h }}",
		"[a:children]\nb\n[b:children]\nc\n[c]\n[::1]:22 a=\\\"", "[ungrouped:children]\na\n[a]\nh\n[all:children]\na", "[a]\rh\r",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		if inv := newInventory(); inv.parseINI(&file{name: "hosts.ini", content: content}) == nil {
			requireSound(t, inv)
		}
	})
}

func FuzzYAML(f *testing.F) {
	for _, seed := range []string{
		"all:\n  hosts:\n    h[1:2]: &v {a: '{{ b }}', b: [0o7, 1:30, yes, ~]}\n  children:\n    g: {hosts: i, vars: {<<: [*v], c: !unsafe '{{'}}",
		`{"a": {"hosts": {"h": {"x": {"__ansible_vault": "y"}, "n": 1e3, "u": {"__ansible_unsafe": ["{{"]}}}}}`,
		"a: &a {children: {b: *a}}", "a: {vars: {x: !vault y, 1: !!float .inf}, children: ungrouped}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		_, _, _ = ParseVars("all.yml", content, FromInventory)
		if inv := newInventory(); inv.parseYAML(&file{name: "hosts.yml", content: content}) == nil {
			requireSound(t, inv)
		}
	})
}

func FuzzHostRange(f *testing.F) {
	for _, seed := range []string{"n[01:10:3].[a:c]", "[:2]", "h[9:0]", "h[y:B]", "[0:99999999999999]", "h[1:2"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		names, err := expandRanges(pattern[:min(len(pattern), maxHostEntry)])
		require.LessOrEqual(t, len(names), maxHosts)
		head, _, _ := strings.Cut(pattern[:min(len(pattern), maxHostEntry)], "[")
		require.True(t, err != nil || !slices.ContainsFunc(names, func(name string) bool {
			return !strings.HasPrefix(name, head) || strings.Contains(name, "[") || len(name) > maxHostEntry
		}))
	})
}

func TestAHostInTwoGroupsCountsOnceTowardsTheLimit(t *testing.T) {
	inv := newInventory()
	require.NoError(t, inv.parseINI(&file{name: "hosts.ini", content: "[a]\nh[1:51000]\n[b]\nh[1:51000]\n"}))
	require.Len(t, inv.hosts, 51000)
}
