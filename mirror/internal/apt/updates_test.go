package apt

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/gaps"
	"github.com/spraycan/spraycan/test/debian"
)

// surveyed reads a list like "a 1, b 2 i386".
func surveyed(t *testing.T, list string) []manifests.Installation {
	var installation manifests.Installation
	for line := range strings.SplitSeq(list, ", ") {
		if strings.Count(line, " ") == 1 {
			line += " amd64"
		}
		var p manifests.InstalledPackage
		require.NoError(t, p.UnmarshalText([]byte(line)))
		installation.Packages = append(installation.Packages, p)
	}
	return []manifests.Installation{installation}
}

func TestUpdatesOfSurveyedNodes(t *testing.T) {
	for name, c := range map[string]struct {
		index, backports                []string
		wanted, installed, locked, gaps string
	}{
		"an update, its new dependency, and what is up to date": {
			index:     []string{"a 1", "a 2; Depends: new", "new 1", "same 1", "other 1", "a-dev 2; Depends: a (= 2)"},
			installed: "a 1, same 1", locked: "a 2, new 1, same 1",
		},
		"the alternative that nodes have": {
			index: []string{"a 2; Depends: b | z", "b 1", "z 1"}, installed: "a 1, z 1", locked: "a 2, z 1",
		},
		"packages of different hosts that conflict": {
			index: []string{"a 2; Conflicts: b", "b 2"}, installed: "a 1, b 1", locked: "a 2, b 2",
		},
		"a pin and a hold": {
			index:  []string{"docker 1", "docker 2", "kept 2"},
			wanted: "docker=1", installed: "docker 1, kept 1 amd64 held, gone 1 amd64 held", locked: "docker 1",
		},
		"an update that a pin holds back": {
			index:  []string{"app 1; Depends: lib (= 1)", "lib 1", "lib 2"},
			wanted: "app", installed: "lib 1", locked: "app 1, lib 1", gaps: "package-update:lib",
		},
		"an older version that is carried as a sibling": {
			index:  []string{"lib 1", "lib 2", "tool 1; Depends: lib (= 2)", "tool 2"},
			wanted: "lib", installed: "tool 1", locked: "lib 2, tool 1, tool 2",
		},
		"from elsewhere, ahead, or for another architecture": {
			index:     []string{"ahead 1", "lib 1"},
			installed: "agent 1, ahead 2, lib 1 i386", gaps: "package-source:agent package-source:ahead package-source:lib:i386",
		},
		"an update that cannot be installed": {
			index:     []string{"a 1", "a 2; Depends: gone", "b 2; Depends: a", "c 1; Depends: gone"},
			installed: "a 1, b 1, c 1", locked: "a 1, b 2", gaps: "package-update:a",
		},
		"a halted update": {
			index:     []string{"a 1", "a 2; Phased-Update-Percentage: 0", "b 1", "b 2; Phased-Update-Percentage: 0"},
			installed: "a 1, b 2", locked: "a 1",
		},
		"backports only follow a backport": {
			index: []string{"a 1", "b 1"}, backports: []string{"a 3~bpo", "b 3~bpo"},
			installed: "a 1, b 2~bpo", locked: "a 1, b 3~bpo",
		},
		"Ubuntu's kernel, with extra modules that were installed by hand": {
			index: []string{
				"linux-image-virtual 6.8.0-100.1; Depends: linux-image-6.8.0-100-generic",
				"linux-image-6.8.0-45-generic 6.8.0-45.1", "linux-image-6.8.0-100-generic 6.8.0-100.1",
				"linux-modules-extra-6.8.0-45-generic 6.8.0-45.1", "linux-modules-extra-6.8.0-100-generic 6.8.0-100.1",
				"linux-modules-extra-6.8.0-100-lowlatency 6.8.0-100.1",
			},
			installed: "linux-image-virtual 6.8.0-45.1, linux-image-6.8.0-45-generic 6.8.0-45.1, " +
				"linux-modules-extra-6.8.0-45-generic 6.8.0-45.1, linux-modules-zfs-6.8.0-45-generic 6.8.0-45.1",
			locked: "linux-image-virtual 6.8.0-100.1, linux-image-6.8.0-100-generic 6.8.0-100.1, " +
				"linux-modules-extra-6.8.0-100-generic 6.8.0-100.1",
			gaps: "kernel-modules:linux-modules-zfs-generic",
		},
		"Debian's kernel, with its headers": {
			index: []string{
				"linux-image-cloud-amd64 6.12.48-1; Depends: linux-image-6.12.48+deb13-cloud-amd64",
				"linux-image-6.12.48+deb13-cloud-amd64 6.12.48-1", "linux-headers-6.12.48+deb13-common 6.12.48-1",
				"linux-headers-6.12.48+deb13-cloud-amd64 6.12.48-1; Depends: linux-headers-6.12.48+deb13-common",
			},
			installed: "linux-image-cloud-amd64 6.12.38-1, linux-image-6.12.38+deb13-cloud-amd64 6.12.38-1, " +
				"linux-headers-6.12.38+deb13-cloud-amd64 6.12.38-1, linux-headers-6.12.38+deb13-common 6.12.38-1",
			locked: "linux-image-cloud-amd64 6.12.48-1, linux-image-6.12.48+deb13-cloud-amd64 6.12.48-1, " +
				"linux-headers-6.12.48+deb13-cloud-amd64 6.12.48-1, linux-headers-6.12.48+deb13-common 6.12.48-1",
		},
		"a kernel that nothing follows": {
			index:     []string{"linux-image-6.1.0-18-amd64 6.1.76-1", "linux-image-6.1.0-30-amd64 6.1.124-1"},
			installed: "linux-image-6.1.0-18-amd64 6.1.76-1", gaps: "kernel-updates:linux-image",
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := newArchive(t)
			a.addSuite("bookworm", "", c.index...)
			a.addSuite("bookworm-backports", "NotAutomatic: yes\n", c.backports...)
			a.Installed = surveyed(t, c.installed)
			artifacts, err := a.want(strings.Fields(c.wanted)...)
			require.NoError(t, err)
			assert.ElementsMatch(t, regexp.MustCompile(`[^, ]+ [^, ]+`).FindAllString(c.locked, -1), locked(artifacts))
			assert.Equal(t, c.gaps, strings.ReplaceAll(strings.Join(a.gapIDs(), " "), "debian-12/amd64:", ""))
		})
	}
}

// The node is a server with a kernel, each of whose updated packages is set back. apt upgrades it from the bundle
// alone to the same versions as from all of Debian.
func TestASurveyedDebianNodeGetsEveryUpdate(t *testing.T) {
	b := realDebian(t, "amd64")
	u, err := b.universe(t.Context())
	require.NoError(t, err)
	names := strings.Fields("linux-image-amd64 openssh-server sudo dbus vim git nginx nfs-common python3-venv")
	for name, versions := range u.versions {
		if versions[0].importance() >= 0 {
			names = append(names, name)
		}
	}
	requests, err := u.requests(needs(names...))
	require.NoError(t, err)
	picks, err := u.solve(goals(requests...), nil)
	require.NoError(t, err)
	var status, everything strings.Builder
	var installed []manifests.InstalledPackage
	update := regexp.MustCompile(`deb12u\d+`)
	for _, p := range picks {
		older := stanza(update.ReplaceAllString(string(p.stanza), "deb12u0"))
		fmt.Fprintf(&status, "%s\nStatus: install ok installed\n\n", older)
		installed = append(installed, manifests.InstalledPackage{Name: p.name, Version: older.get("Version"), Arch: "amd64"})
		for _, d := range u.versions[p.name] {
			fmt.Fprintf(&everything, "%s\n\n", d.stanza)
		}
	}

	c, err := u.resolve(nil, func(kind gaps.Kind, name string, details ...string) { t.Error(kind, name, details) })
	require.NoError(t, err)
	c.addUpdates(installed)
	artifacts, err := b.artifacts(t.Context(), c)
	require.NoError(t, err)
	upgrades := func(index string) []string {
		apt, err := debian.NewApt(t.TempDir(), "amd64")
		require.NoError(t, err)
		require.NoError(t, apt.Write("Packages", index))
		require.NoError(t, apt.Write("status", status.String()))
		out, err := apt.Get("--with-source", apt.Dir+"/Packages", "-s", "--with-new-pkgs", "upgrade")
		require.NoError(t, err)
		require.Contains(t, out, " 0 to remove and 0 not upgraded")
		return regexp.MustCompile(`(?m)^Inst \S+ \[\S+ \(\S+`).FindAllString(out, -1)
	}
	fromBundle := upgrades(packagesFile(artifacts))
	assert.Greater(t, len(fromBundle), 50)
	assert.ElementsMatch(t, upgrades(everything.String()), fromBundle)
	t.Logf("%d of %d packages are upgraded, and %d carried", len(fromBundle), len(installed), len(artifacts))
}
