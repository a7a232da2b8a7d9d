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

// el10Kernel has the packages of one kernel, related as from EL 10.1.
func el10Kernel(version string) packages {
	uname := " = " + version + ".x86_64"
	return packages{
		{
			Name: "kernel", Version: version, Provides: list{"installonlypkg(kernel)"},
			Requires: list{"kernel-uname-r" + uname, "(kernel-modules-extra-uname-r" + uname + " if kernel-modules-extra-matched)"},
		},
		{Name: "kernel-core", Version: version, Source: "kernel", Provides: list{"installonlypkg(kernel)", "kernel-uname-r" + uname}},
		{
			Name: "kernel-modules-extra", Version: version, Source: "kernel", Requires: list{"kernel-uname-r" + uname},
			Provides: list{"installonlypkg(kernel-module)", "kernel-modules-extra-uname-r" + uname},
		},
		{Name: "kernel-modules-extra-matched", Version: version, Source: "kernel"},
	}
}

func TestTheModulesOfEveryKernelAreCarriedWithoutTheKernels(t *testing.T) {
	b := builderOf(t, rpmrepo.Sketch(t, slices.Concat(el10Kernel("6-1"), el10Kernel("6-2"), packages{
		{Name: "kernel-debug-modules-extra"}, {Name: "kernel-rt-modules-extra"}, {Name: "socat"},
		{Name: "requiring", Requires: list{"(kernel-modules-extra-matched if kernel-core)"}},
		{Name: "recommending", Recommends: list{"kernel-modules-extra-matched"}},
	})))
	modules := list{
		"kernel-modules-extra 6-1", "kernel-modules-extra 6-2",
		"kernel-modules-extra-matched 6-1", "kernel-modules-extra-matched 6-2", "kernel-rt-modules-extra",
	}
	for _, asker := range (list{"requiring", "recommending"}) {
		assert.Equal(t, slices.Concat(modules, list{asker}), names(b.lock(asker)))
	}
	assert.Equal(t, list{"socat"}, names(b.lock("socat")))
}

func TestIptablesInstallsBesideAnOlderKernel(t *testing.T) {
	node := rpmrepo.NewNode(t, "x86_64")
	iptables := packages{{Name: "iptables-nft", Requires: list{"kernel-modules-extra-matched"}}}
	repo := rpmrepo.Build(t, slices.Concat(el10Kernel("6-1"), el10Kernel("6-2"), iptables)...)
	node.UseUpstream(repo)
	node.Install("kernel-6-1")
	b := builderOf(t, repo)
	artifacts := b.download(b.lock("iptables-nft"))

	b.serveTo(node, filter(artifacts, func(a manifests.Artifact) bool { return !strings.HasPrefix(a.Why, "kernel modules") }))
	out, err := node.DNF("install", "iptables-nft")
	require.Error(t, err, out)
	require.Contains(t, out, "kernel-modules-extra-uname-r")

	b.serveTo(node, artifacts)
	out, err = node.DNF("list", "--available", "kernel-modules-extra-6-1.x86_64") // The node role asks so.
	require.NoError(t, err, out)
	node.Install("iptables-nft")
	assert.Equal(t, list{
		"iptables-nft-1-1.x86_64", "kernel-6-1.x86_64", "kernel-core-6-1.x86_64",
		"kernel-modules-extra-6-1.x86_64", "kernel-modules-extra-matched-6-2.x86_64",
	}, node.Installed())
}
