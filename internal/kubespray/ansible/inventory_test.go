package ansible

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func aliasBomb() string {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 10; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	return bomb
}

func TestBadInventoriesNameTheCause(t *testing.T) {
	const vars = "inv/group_vars/all.yml"
	for _, c := range []struct{ file, content, want string }{
		{"inv/a.ini", "[a]\nh password=hunter2 oops", "inv/a.ini:2: expected name=value after the host"},
		{"inv/a.ini", "[a]\nh password='hunter2", "inv/a.ini:2: a quote is not closed"},
		{"inv/a.ini", "[a:vars]\nx=1", "inv/a.ini:1: the group a is not defined"},
		{"inv/a.ini", "[a:children]\nb", "inv/a.ini:2: the group b is not defined"},
		{"inv/a.ini", "[a:children]\nb\n[b:children]\na", "cannot be a child of"},
		{"inv/a.ini", "[a:child]", "the section type :child is unknown"},
		{"inv/a.ini", "[a b]", "with no spaces"},
		{"inv/a.ini", "all:\n  hosts:", "this looks like YAML"},
		{"inv/a.ini", "h[1-3]", "a host range must read"},
		{"inv/a.ini", "h[01:100]", "bounds of equal length"},
		{"inv/a.ini", "h[0:99999999999]", "limit of 100000 hosts"},
		{"inv/a.ini", "h[0:999][0:999]", "limit of 100000 hosts"},
		{"inv/a.ini", "[all:vars]\nansible_group_priority=high", "must be a whole number"},
		{"inv/a.ini", "\ufeff[a]\nh", "inv/a.ini: the file starts with a byte order mark"},
		{"inv/more", "\ufeff[a]\nh", "inv/more: the file starts with a byte order mark"},
		{"inv/a.yml", "all:\n  hosts: [a, b]", "inv/a.yml:2: hosts of the group all is a list"},
		{"inv/a.yml", "all:\n  hosts:\n a: [", "inv/a.yml: yaml: line"},
		{"inv/a.yml", "plugin: amazon.aws.aws_ec2", "inv/a.yml: this is a dynamic inventory"},
		{"inv/a.py", "#!/bin/sh\necho {}", "inv/a.py: this is a dynamic inventory"},
		{"inv/a.toml", "[all.hosts.a]\nword = hunter2", "inv/a.toml:2: this is not valid TOML"},
		{vars, "a: 1\nb: {{ a }}", vars + `:2: a key is itself a mapping or list; quote a value that starts with "{{"`},
		{vars, "- a", "expected a mapping"},
		{vars, "a: 1\n---\nb: 2", "a second YAML document"},
		{vars, "a: !secret x", "does not know the tag !secret"},
		{vars, "a: &a [*a]", "an alias contains itself"},
		{vars, "a: &a {<<: *a}", "an alias contains itself"},
		{vars, aliasBomb(), "more than 1000000 values"},
	} {
		t.Run(c.want, func(t *testing.T) {
			unpack(t, "-- inv/hosts.ini --\nh\n-- "+c.file+" --\n"+c.content)
			require.NoError(t, os.Chmod(c.file, 0o700))
			_, err := loadPlay("", "inv")
			require.ErrorContains(t, err, c.want)
			assert.NotContains(t, err.Error(), "hunter2")
		})
	}
}

func TestWhatAnsibleSkipsIsAGapIfItMayLoseHostsOrVariables(t *testing.T) {
	unpack(t, `
-- inv/hosts.yml --
all:
  host: {typo: }
  hosts: {h: }
b: {hosts: {lost: }}
b: {hosts: {h: , h: }}
c: 1
-- inv/workers --
w1 oops
-- inv/patches/pod.yaml --
apiVersion: v1
-- inv/cluster.tfvars --
cluster name = "prod"
-- inv/group_vars/all/a.yml --
a: 1
a: 2
-- inv/group_vars/all/vault.yml --
$ANSIBLE_VAULT;1.1;AES256
00
-- inv/group_vars/all.yml --
b: 1
`)
	require.NoError(t, os.Symlink("gone", "inv/group_vars/all/z.yml"))
	require.NoError(t, os.Symlink("gone", "inv/group_vars/b.yml"))
	require.NoError(t, os.Symlink("gone", "inv/host_vars"))
	play, err := loadPlay("", "inv")
	require.NoError(t, err)
	assert.Equal(t, []string{"h"}, play.Hosts)
	require.Len(t, play.Warnings, 2)
	assert.Contains(t, strings.Join(play.Warnings, "\n"), "cannot be read as an inventory: inv/cluster.tfvars:1")
	assert.Contains(t, strings.Join(play.Warnings, "\n"), "inv/group_vars/all/a.yml:2: a is also set on line 1")
	var skipped []string
	for _, g := range play.Gaps {
		skipped = append(skipped, strings.TrimPrefix(g.ID, "inventory-skipped:"))
	}
	assert.ElementsMatch(t, []string{
		"hosts.yml#all.host", "hosts.yml#b", "hosts.yml#c", "workers",
		"group_vars/all.yml", "group_vars/all/z.yml", "group_vars/b.yml", "host_vars",
	}, skipped)
	assert.True(t, play.Unread().Has("vault:group_vars/all/vault.yml"))
}

func TestGroupsMayNestDeeplyUnlessEachHasHosts(t *testing.T) {
	const depth = 9000
	var downwards, upwards, crowded strings.Builder
	for i := range depth {
		fmt.Fprintf(&downwards, "[g%d:children]\ng%d\n", i, i+1)
		fmt.Fprintf(&upwards, "[g%d:children]\ng%d\n", depth-i-1, depth-i)
		fmt.Fprintf(&crowded, "[g%d]\nh%[1]d\n", i)
	}
	last := fmt.Sprintf("[g%d]\nh\n", depth)
	for _, content := range []string{downwards.String() + last, last + upwards.String()} {
		unpack(t, "-- hosts.ini --\n"+content)
		play, err := loadPlay("", "hosts.ini")
		require.NoError(t, err)
		assert.Len(t, play.Groups("h"), depth+1)
	}
	unpack(t, "-- hosts.ini --\n"+crowded.String()+last+downwards.String())
	_, err := loadPlay("", "hosts.ini")
	require.ErrorContains(t, err, "nest the groups less deeply")
}

func TestALinkToAParentDirectoryEnds(t *testing.T) {
	unpack(t, "-- inv/hosts --\nh\n-- inv/group_vars/all/a.yml --\n")
	require.NoError(t, os.Symlink(".", "inv/group_vars/all/again"))
	_, err := loadPlay("", "inv")
	assert.ErrorContains(t, err, "look for a link to a parent")
}

func TestSourcesNameEachINIFile(t *testing.T) {
	unpack(t, "-- a/x.ini --\nh\n-- a/README.md --\n-- b/x.ini --\n-- b/y.yml --\n-- c/group_vars/all --\n")
	inv, err := LoadInventory(nil, "a", "b", "c")
	require.NoError(t, err)
	assert.Equal(t, []string{"a/x.ini", "b/x.ini", "b", "c"}, inv.Sources)
}

func TestMatch(t *testing.T) {
	inv := newInventory()
	inv.Add("etcd", "cp2", "cp1")
	inv.Add("nodes", "cp1", "w1", "w2.example.org")
	for pattern, want := range map[string]string{
		"all": "cp2 cp1 w1 w2.example.org", "nodes:etcd:absent": "cp1 w1 w2.example.org cp2",
		"nodes:&etcd": "cp1", "!etcd,nodes": "w1 w2.example.org", "!nodes": "cp2", "w*": "w1 w2.example.org", "~cp[12]": "cp2 cp1",
		"etcd[0]": "cp2", "nodes[-1]": "w2.example.org", "nodes[0:1]": "cp1 w1", "nodes[1:]": "w1 w2.example.org", "etcd[5]": "", "w1": "w1",
	} {
		hosts, err := inv.Match(pattern)
		require.NoError(t, err)
		assert.Equal(t, want, strings.Join(hosts, " "), pattern)
	}
}

func TestQuotedWordsSplitBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(rapid.StringMatching(`[a #'"\\=\t]{0,6}`), 1, 5).Draw(t, "words")
		var line string
		for _, word := range words {
			line += `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(word) + `" `
		}
		got, ok := shellWords(line + "# 'comment")
		require.True(t, ok)
		require.Equal(t, words, got)
	})
}

func TestAnyINIGivesAnErrorOrHostsUnderAll(t *testing.T) {
	pieces := []string{"[a]", "[b:children]", "[a:children]", "[all]", "[ungrouped]", "[all:children]", "[ungrouped:children]", "[a:vars]", "a", "b", "all", "ungrouped", "h[1:2]", "x=1", "''", "\\", "[", "h:22"}
	rapid.Check(t, func(t *rapid.T) {
		inv := newInventory()
		lines := rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 8).Draw(t, "lines")
		if inv.parseINI(&file{name: "f", content: strings.Join(lines, "\n")}) != nil {
			return
		}
		inv.reconcile()
		play, err := NewPlay(inv, "all", Dir{}, nil)
		require.NoError(t, err)
		require.Len(t, play.Hosts, len(inv.hosts))
	})
}
