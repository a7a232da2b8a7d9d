package rpm

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/gaps"
	"github.com/spraycan/spraycan/test/rpmrepo"
)

func TestArgumentsOfDnfInstall(t *testing.T) {
	b := builderOf(t, rpmrepo.Sketch(t, packages{
		{Name: "docker-ce", Version: "3:26.1-1.el9"}, {Name: "docker-ce", Version: "3:26.1-2.el9"}, {Name: "docker-ce", Version: "3:28.0-1.el9"},
		{Name: "containerd.io", Version: "1.6.32-3"}, {Name: "containerd.io", Version: "1.7.1-3"},
		{Name: "lib", Arch: "i686"}, {Name: "lib"}, {Name: "lib", Arch: "aarch64", Version: "2-1"}, {Name: "lib", Arch: "src", Version: "3-1"},
		{Name: "tools", Provides: list{"conntrack = 4", "perl(A::B)"}, Files: list{"/usr/bin/tool", "/usr/share/tool"}},
		{Name: "lang-de"}, {Name: "lang-en"},
	}))
	for argument, want := range map[string]list{
		"docker-ce": {"docker-ce 3:28.0-1.el9"}, "docker-ce-3:26.1-1.el9": {"docker-ce 3:26.1-1.el9"},
		"docker-ce-26.1": {"docker-ce 3:26.1-2.el9"}, "docker-ce-26*": {"docker-ce 3:26.1-2.el9"},
		"docker-ce-26.1-1.el9.x86_64": {"docker-ce 3:26.1-1.el9"}, "docker-ce < 3:28": {"docker-ce 3:26.1-2.el9"},
		"containerd.io-1.6.32": {"containerd.io 1.6.32-3"}, "lib": {"lib"}, "lib.i686": {"lib.i686"}, "lang-*": {"lang-de", "lang-en"},
		"conntrack": {"tools"}, " conntrack >= 4 ": {"tools"}, "perl(A::B)": {"tools"}, "/usr/bin/tool": {"tools"}, "/usr/share/tool": {"tools"},
	} {
		assert.Equal(t, want, names(b.lock(argument)), argument)
	}
}

func TestWhatIsCarried(t *testing.T) {
	for name, c := range map[string]struct {
		repo         packages
		wanted, want list
		gap          string
	}{
		"a dependency settles for a pinned version": {
			repo:   packages{{Name: "app", Requires: list{"cli"}}, {Name: "cli", Version: "2-1"}, {Name: "cli"}},
			wanted: list{"app", "cli-1"}, want: list{"app", "cli"},
		},
		"an alternative settles for what is needed anyway": {
			repo: packages{{Name: "app", Requires: list{"(a or b)", "c"}}, {Name: "a"}, {Name: "b"}, {Name: "c", Requires: list{"b"}}},
			want: list{"app", "b", "c"},
		},
		"an older version where the newest is broken": {
			repo: packages{{Name: "app", Requires: list{"a"}}, {Name: "a"}, {Name: "a", Version: "2-1", Requires: list{"gone"}}},
			want: list{"a", "app"},
		},
		"no weak dependency": {repo: packages{{Name: "app", Recommends: list{"a"}}, {Name: "a"}}, want: list{"app"}},
		"both branches of a conditional, but not its condition": {
			repo: packages{{Name: "app", Requires: list{"(a if c else b)"}}, {Name: "a", Requires: list{"d"}}, {Name: "b"}, {Name: "c"}, {Name: "d"}},
			want: list{"a", "app", "b", "d"},
		},
		"a conditional that cannot be met": {
			repo: packages{{Name: "app", Requires: list{"(gone if c)"}}, {Name: "c"}},
			want: list{"app"}, gap: "(app-1-1.x86_64 needs gone; nothing provides gone)",
		},
		"siblings and theirs, but no user of an interface and no 32-bit one": {
			repo: packages{
				{Name: "app", Provides: list{"abi = 3.9"}}, {Name: "a", Requires: list{"app = 1-1", "b"}}, {Name: "b"}, {Name: "c", Requires: list{"(b = 1-1 if b)"}},
				{Name: "d", Source: "app", Requires: list{"app = 1"}}, {Name: "user", Requires: list{"abi = 3.9", "app >= 1-1"}},
				{Name: "a", Arch: "i686", Requires: list{"app = 1-1"}},
			},
			want: list{"a", "app", "b", "c", "d"},
		},
		"no sibling of a kernel": {
			repo: packages{{Name: "app", Provides: list{"installonlypkg(kernel)"}}, {Name: "modules", Requires: list{"app = 1-1"}}},
			want: list{"app"},
		},
		"requests that exclude each other": {
			repo:   packages{{Name: "containerd", Obsoletes: list{"runc"}}, {Name: "runc"}},
			wanted: list{"containerd", "runc"}, want: list{"containerd", "runc"}, gap: "containerd-1-1.x86_64 obsoletes runc",
		},
		"two versions, for different hosts": {
			repo:   packages{{Name: "app"}, {Name: "app", Version: "2-1"}},
			wanted: list{"app-1", "app-2"}, want: list{"app", "app 2-1"},
		},
		"nothing newer than a request": {
			repo:   packages{{Name: "app", Requires: list{"(cli > 1 if c)"}}, {Name: "cli"}, {Name: "cli", Version: "2-1"}, {Name: "c"}},
			wanted: list{"app", "cli-1"}, want: list{"app", "cli"}, gap: "cli-2-1.x86_64 would displace the requested cli-1-1.x86_64",
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := builderOf(t, rpmrepo.Sketch(t, c.repo))
			if c.wanted == nil {
				c.wanted = list{"app"}
			}
			assert.Equal(t, c.want, names(b.lock(c.wanted...)))
			found := b.client.Gaps.Take()
			assert.Equal(t, c.gap == "", len(found) == 0, found)
			assert.Contains(t, found.Error(), c.gap)
		})
	}
}

// kubespray pins Docker's engine, its client and containerd apart, and a host installs them at once.
func TestPinsAreMetOnlyByOtherPins(t *testing.T) {
	b := builderOf(t, rpmrepo.Sketch(t, packages{
		{Name: "docker", Version: "26-1", Requires: list{"cli", "containerd >= 6"}}, {Name: "docker", Version: "28-1", Requires: list{"cli", "containerd >= 7"}},
		{Name: "cli", Version: "26-1"}, {Name: "cli", Version: "28-1"}, {Name: "cli", Version: "29-1"},
		{Name: "containerd", Version: "6-1"}, {Name: "containerd", Version: "7-1"}, {Name: "containerd", Version: "8-1"},
	}))
	assert.Equal(t, list{"cli 26-1", "containerd 6-1", "docker 26-1"}, names(b.lock("cli-26", "containerd-6", "docker")))
	assert.Equal(t, list{"cli 26-1", "cli 28-1", "containerd 6-1", "containerd 7-1", "docker 26-1", "docker 28-1"},
		names(b.lock("cli-26", "cli-28", "containerd-6", "containerd-7", "docker-26", "docker-28")))

	_, err := b.tryLock("cli-28", "containerd-6", "docker-28")
	assert.ErrorIs(t, err, fault.Usage)
	assert.ErrorContains(t, err, `
  docker-28-1.x86_64 needs containerd >= 7
  containerd-8-1.x86_64 would displace the requested containerd-6-1.x86_64`)
}

func TestWhatTheDistributionItselfCannotInstallIsNoGap(t *testing.T) {
	b := builderOf(t, rpmrepo.Sketch(t, packages{
		{Name: "lib"}, {Name: "tool"}, {Name: "tool", Version: "2-1"},
		{Name: "broken", Requires: list{"lib = 1-1", "gone"}}, {Name: "pinned-out", Requires: list{"lib = 1-1", "tool >= 2"}},
	}))
	repos, err := openRepositories(t.Context(), b.client, b.request)
	require.NoError(t, err)
	for isDefault, want := range map[bool]list{true: {"pinned-out"}, false: {"broken", "pinned-out"}} {
		repos[0].isDefault = isDefault
		var reported list
		pool := newPool(repos[0].packages, func(*pkg) string { return "" })
		_, err := resolve(pool, []manifests.Need{{Ref: "lib"}, {Ref: "tool-1"}}, func(_ gaps.Kind, name string, _ ...string) {
			reported = append(reported, name)
		})
		require.NoError(t, err)
		assert.Equal(t, want, reported)
	}
}

func TestArtifactsSayWhy(t *testing.T) {
	b := builderOf(t, rpmrepo.Sketch(t, packages{{Name: "app", Requires: list{"lib"}}, {Name: "lib"}, {Name: "sibling", Requires: list{"lib = 1-1"}}}))
	whys := map[string]string{}
	for _, a := range b.lock("app") {
		whys[a.Name] = a.Why
		assert.Equal(t, manifests.Need{Kind: manifests.KindPackage, Ref: a.Ref, Platforms: list{"rocky-8/amd64"}, Origin: manifests.OriginExtra, Why: a.Why}, a.Need)
	}
	assert.Equal(t, map[string]string{
		"app": "extra.packages", "lib": "needed by app", "sibling": "tied to this version of lib",
		"gpg-pubkey": "signs the packages of " + b.request.Node.Repos[0].URL,
	}, whys)
}

func TestUnsolvableRequestsShowTheirChains(t *testing.T) {
	_, err := builderOf(t, rpmrepo.Sketch(t, packages{
		{Name: "app", Requires: list{"fine", "middle"}}, {Name: "fine"}, {Name: "middle", Requires: list{"lib >= 2"}}, {Name: "lib"},
		{Name: "torn", Requires: list{"fine", "foe"}}, {Name: "foe", Conflicts: list{"fine"}}, {Name: "socat"},
	})).tryLock("app", "fine", "torn", "soact", "lib-3", "@core")
	assert.EqualError(t, err, `package @core is a group or a module; list its packages instead
package app (extra.packages) cannot be installed:
  app-1-1.x86_64 needs middle
  middle-1-1.x86_64 needs lib >= 2
  nothing provides lib >= 2; the newest is lib-1-1.x86_64
package torn (extra.packages) cannot be installed:
  torn-1-1.x86_64 needs fine
  torn-1-1.x86_64 needs foe
  foe-1-1.x86_64 conflicts with fine
package soact (extra.packages) cannot be installed:
  nothing provides soact; did you mean "socat"?
package lib-3 (extra.packages) cannot be installed:
  nothing provides lib-3; the newest is lib-1-1.x86_64`)
}

// Fitting 14 packages into 13 places takes any such solver an age.
func TestAHopelessSearchEnds(t *testing.T) {
	repo := packages{{Name: "app"}}
	for pigeon := range 14 {
		repo[0].Requires = append(repo[0].Requires, fmt.Sprint("pigeon", pigeon))
		for hole := range 13 {
			hole := fmt.Sprint("hole", hole)
			repo = append(repo, rpmrepo.Package{Name: fmt.Sprint(hole, "-", pigeon), Provides: list{fmt.Sprint("pigeon", pigeon), hole}, Conflicts: list{hole}})
		}
	}
	_, err := builderOf(t, rpmrepo.Sketch(t, repo)).tryLock("app")
	assert.ErrorContains(t, err, "the search gave up")
}

func TestModuleStreams(t *testing.T) {
	repo := packages{
		{Name: "podman", Version: "4-1.module+el8+a"}, {Name: "podman", Version: "5-1.module+el8+b"}, {Name: "podman", Version: "9-1"},
		{Name: "ruby", Version: "3-1.module+el8+c"},
	}
	b := builderOf(t, rpmrepo.Sketch(t, repo, rpmrepo.Default("tools:rhel8"),
		rpmrepo.Module("tools:rhel8", "a", "x86_64", "platform: [el8], base: [-1.0]", "podman-0:4-1.module+el8+a.x86_64"),
		rpmrepo.Module("tools:next", "b", "x86_64", "platform: [el8]", "podman-0:5-1.module+el8+b.x86_64"),
		rpmrepo.Module("base:1.0", "d", "x86_64", "platform: []"), rpmrepo.Module("base:1.10", "d", "x86_64", "platform: []"),
		rpmrepo.Module("ruby:3", "c", "x86_64", "platform: [el8]", "ruby-0:3-1.module+el8+c.x86_64")))
	assert.Equal(t, list{
		"module(base:1.10) 8100020240101000000", "module(tools:rhel8) 8100020240101000000", "module-defaults(tools) rhel8", "podman 4-1.module+el8+a",
	}, names(b.lock("podman")))
	_, err := b.tryLock("ruby", "podman-9")
	assert.ErrorContains(t, err, "belongs to the module stream ruby:3, which is not enabled by default")
	assert.ErrorContains(t, err, "podman-9-1.x86_64 is hidden by the module stream tools:rhel8")

	_, err = builderOf(t, rpmrepo.Sketch(t, repo)).tryLock("ruby")
	assert.ErrorContains(t, err, "has no module metadata for it; use a mirror that keeps modules.yaml")
}

// The node was installed from older media, and has packages that the request does not need.
func TestAnOlderNodeIsNotStranded(t *testing.T) {
	node := rpmrepo.NewNode(t, "x86_64")
	release := func(v string) packages {
		return packages{
			{Name: "policycoreutils", Version: v}, {Name: "dracut", Version: v},
			{Name: "policycoreutils-python-utils", Version: v, Source: "policycoreutils", Requires: list{"policycoreutils = " + v}},
			{Name: "libcurl-minimal", Version: v, Source: "curl", Provides: list{"libcurl = " + v}, Conflicts: list{"libcurl"}},
			{Name: "words", Version: v, Files: list{"/usr/share/dict/words"}},
		}
	}
	unmoved := packages{{Name: "selinux-policy"}, {Name: "speller", Requires: list{"/usr/share/dict/words"}}}
	node.UseUpstream(rpmrepo.Build(t, slices.Concat(release("1-1"), unmoved)...))
	node.Install("*")

	b := builderOf(t, rpmrepo.Build(t, slices.Concat(release("2-1"), unmoved, packages{
		{Name: "libcurl", Version: "2-1", Source: "curl"}, {Name: "policy-module"},
		{Name: "container-selinux", Conflicts: list{"dracut < 2"}, Requires: list{
			"policycoreutils >= 2", "libcurl >= 2", "words >= 2", "(policy-module if selinux-policy)",
		}},
	})...))
	artifacts := b.download(b.lock("container-selinux"))
	for _, vital := range (list{"policycoreutils-python-utils", "libcurl-minimal", "dracut", "policy-module"}) {
		b.serveTo(node, filter(artifacts, func(a manifests.Artifact) bool { return a.Name != vital }))
		out, err := node.DNF("install", "container-selinux")
		require.Error(t, err, "without %s: %s", vital, out)
		require.Contains(t, out, "Problem", vital)
	}
	b.serveTo(node, artifacts)
	node.Install("container-selinux")
	assert.Equal(t, list{
		"container-selinux-1-1.x86_64", "dracut-2-1.x86_64", "libcurl-minimal-2-1.x86_64", "policy-module-1-1.x86_64", "policycoreutils-2-1.x86_64",
		"policycoreutils-python-utils-2-1.x86_64", "selinux-policy-1-1.x86_64", "speller-1-1.x86_64", "words-2-1.x86_64",
	}, node.Installed())
}

func TestModularPackagesInstallWithStockDnf(t *testing.T) {
	node := rpmrepo.NewNode(t, "x86_64")
	repo := rpmrepo.Build(t, rpmrepo.Package{Name: "podman", Version: "4-1.module+el8", Module: "container-tools:rhel8:1:a"})
	repo.AddModules(rpmrepo.Default("container-tools:rhel8"),
		rpmrepo.Module("container-tools:rhel8", "a", "x86_64", "platform: [el8]", "podman-0:4-1.module+el8.x86_64"))
	b := builderOf(t, repo)
	artifacts := b.download(b.lock("podman"))

	b.serveTo(node, filter(artifacts, func(a manifests.Artifact) bool { return a.Name == "podman" || a.Name == "gpg-pubkey" }))
	out, _ := node.DNF("install", "podman")
	require.Contains(t, out, "No available modular metadata")

	b.serveTo(node, artifacts)
	node.Install("podman")
	assert.Equal(t, list{"podman-4-1.module+el8.x86_64"}, node.Installed())
}
