package rpm

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/rpmrepo"
)

// surveyed reads a list like "a 1-1, b 2-1 i686".
func surveyed(t *testing.T, lines string, streams map[string]string) manifests.Installation {
	installation := manifests.Installation{Streams: streams}
	for line := range strings.SplitSeq(lines, ", ") {
		if strings.Count(line, " ") == 1 {
			line += " x86_64"
		}
		var p manifests.InstalledPackage
		require.NoError(t, p.UnmarshalText([]byte(line)))
		installation.Packages = append(installation.Packages, p)
	}
	return installation
}

func TestUpdatesOfSurveyedNodes(t *testing.T) {
	iptables := packages{{Name: "iptables-nft", Requires: list{"kernel-modules-extra-matched"}}}
	for name, c := range map[string]struct {
		upstream                        packages
		wanted, installed, locked, gaps string
	}{
		"an update, its new dependency, and what is up to date": {
			upstream: packages{
				{Name: "a"}, {Name: "a", Version: "2-1", Requires: list{"new"}}, {Name: "new"}, {Name: "same"}, {Name: "other"},
				{Name: "a-devel", Version: "2-1", Requires: list{"a = 2-1"}},
			},
			installed: "a 1-1, same 1-1", locked: "a 2-1, new, same",
		},
		"a package that is renamed, and one that is split": {
			upstream: packages{
				{Name: "new", Obsoletes: list{"old < 2"}}, {Name: "early", Obsoletes: list{"whole < 1"}},
				{Name: "whole", Version: "2-1"}, {Name: "part", Version: "2-1", Obsoletes: list{"whole < 2"}},
			},
			installed: "old 1-1, whole 1-1", locked: "new, part 2-1, whole 2-1",
		},
		"only the conditions that hold on some node": {
			upstream: packages{
				{Name: "a", Version: "2-1", Requires: list{"(a-selinux if selinux)", "(a-macros if rpm-build)"}},
				{Name: "a-selinux"}, {Name: "a-macros"}, {Name: "selinux"}, {Name: "rpm-build"},
			},
			installed: "a 1-1, selinux 1-1", locked: "a 2-1, a-selinux, selinux",
		},
		"both architectures": {
			upstream:  packages{{Name: "lib", Version: "2-1"}, {Name: "lib", Version: "2-1", Arch: "i686"}},
			installed: "lib 1-1, lib 1-1 i686", locked: "lib 2-1, lib 2-1.i686",
		},
		"a pin": {
			upstream: packages{{Name: "docker"}, {Name: "docker", Version: "2-1"}},
			wanted:   "docker-1-1", installed: "docker 1-1", locked: "docker",
		},
		"an update that a request holds back": {
			upstream: packages{{Name: "app", Requires: list{"lib < 2"}}, {Name: "lib"}, {Name: "lib", Version: "2-1"}},
			wanted:   "app", installed: "lib 1-1", locked: "app, lib", gaps: "package-update:lib",
		},
		"from elsewhere, ahead, or broken": {
			upstream:  packages{{Name: "ahead"}, {Name: "broken", Version: "2-1", Requires: list{"gone"}}},
			installed: "agent 1-1, ahead 1:0-1, broken 1-1", locked: "ahead",
			gaps: "package-source:agent package-source:ahead package-update:broken",
		},
		"the modules of the old kernels and the new": {
			upstream: slices.Concat(el10Kernel("6-2"), el10Kernel("6-3"), iptables, packages{
				{Name: "kernel-modules", Version: "6-2"}, {Name: "kernel-modules", Version: "6-0"},
			}),
			installed: "iptables-nft 1-1, kernel-core 6-1, kernel-core 6-2",
			locked: "iptables-nft, kernel-core 6-3, kernel-modules 6-2, kernel-modules-extra 6-2, " +
				"kernel-modules-extra 6-3, kernel-modules-extra-matched 6-2, kernel-modules-extra-matched 6-3",
			gaps: "kernel-modules:kernel-modules-extra-6-1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := builderOf(t, rpmrepo.Sketch(t, c.upstream))
			b.request.Installed = []manifests.Installation{surveyed(t, c.installed, nil)}
			assert.Equal(t, c.locked, strings.Join(names(b.lock(strings.Fields(c.wanted)...)), ", "))
			var ids list
			for _, g := range b.client.Gaps.Take() {
				ids = append(ids, strings.Replace(g.ID, "rocky-8/amd64:", "", 1))
			}
			assert.Equal(t, c.gaps, strings.Join(ids, " "))
		})
	}
}

func TestEachHostGetsTheUpdatesOfItsOwnStream(t *testing.T) {
	perl := func(version string) rpmrepo.Package {
		return rpmrepo.Package{Name: "perl", Version: version + ".module+el8"}
	}
	stream := func(name string) string {
		return rpmrepo.Module("perl:"+name, "c", "x86_64", "platform: [el8]", "perl-0:"+name+"-2.module+el8.x86_64")
	}
	upstream := packages{perl("5.26-2"), perl("5.30-2"), perl("5.32-2"), {Name: "perl", Version: "5-2"}}
	repo := rpmrepo.Sketch(t, upstream, rpmrepo.Default("perl:5.26"), stream("5.26"), stream("5.30"), stream("5.32"))
	b := builderOf(t, repo)
	b.request.Installed = []manifests.Installation{
		surveyed(t, "perl 5.30-1.module+el8", map[string]string{"perl": "5.30"}),
		surveyed(t, "perl 5-1", map[string]string{"perl": ""}),
	}
	rpms := filter(b.lock(), func(a manifests.Artifact) bool { return strings.HasSuffix(a.Ref, ".rpm") })
	assert.Equal(t, list{"perl 5-2", "perl 5.30-2.module+el8"}, names(rpms))
	assert.Empty(t, b.client.Gaps.Take())
}
