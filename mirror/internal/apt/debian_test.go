package apt

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/mirror/internal/distro"
	"github.com/spraycan/spraycan/mirror/internal/fetch"
	"github.com/spraycan/spraycan/mirror/internal/gaps"
	"github.com/spraycan/spraycan/test/debian"
	"github.com/spraycan/spraycan/test/need"
)

// realDebian returns a buildHost whose upstream is a copy of Debian 12. It names no key.
func realDebian(t *testing.T, arch string, wanted ...string) buildHost {
	archive := debian.Serve(t, "debian-12")
	node := manifests.Node{OS: archive.OS, Arch: arch, Repos: []manifests.Repo{{URL: archive.URL, Suites: archive.Suites}}}
	client, _ := newClient(t, need.Downloads(t, "cache/spraycan"), nil)
	return buildHost{distro.Request{Node: node, Wanted: needs(wanted...)}, client, "/"}
}

// simulate runs `apt-get -s install` on a node whose only source holds these packages.
func simulate(dir, arch, status string, artifacts []manifests.Artifact, names ...string) (string, error) {
	apt, err := debian.NewApt(dir, arch)
	if err == nil {
		err = apt.Write("Packages", packagesFile(artifacts))
	}
	if err == nil {
		err = apt.Write("status", status)
	}
	if err != nil {
		return "", err
	}
	return apt.Get(append([]string{"--with-source", dir + "/Packages", "-s", "install"}, names...)...)
}

func TestKubesprayListInstallsFromNothing(t *testing.T) {
	always, optional := debian.KubesprayPackages(t)
	wanted := slices.Concat(always, optional)
	for _, arch := range []string{"amd64", "arm64"} {
		t.Run(arch, func(t *testing.T) {
			b := realDebian(t, arch, wanted...)
			b.client.Gaps = &gap.Collector{}
			artifacts, err := b.lock(t.Context())
			require.NoError(t, err)
			for _, g := range b.client.Gaps.Take() {
				assert.NotContains(t, g.ID, string(gaps.PackageUpgrade), g.What)
				t.Log(g.ID)
			}
			out, err := simulate(t.TempDir(), arch, "", artifacts, wanted...)
			require.NoError(t, err)
			assert.Regexp(t, `(?m)^Inst libc6 .*\[`+arch+`\]`, out)
		})
	}
}

func TestSeededClosuresSatisfyApt(t *testing.T) {
	b := realDebian(t, "amd64")
	u, err := b.universe(t.Context())
	require.NoError(t, err)
	names := slices.Sorted(maps.Keys(u.versions))
	rand.New(rand.NewPCG(12, 200)).Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	names = names[:200]

	closures := make([][]manifests.Artifact, len(names))
	for i, name := range names {
		c, err := u.resolve(needs(name), logGaps(t.Logf))
		require.NoError(t, err)
		closures[i], err = b.artifacts(t.Context(), c)
		require.NoError(t, err)
	}
	dir := t.TempDir()
	assert.NoError(t, fetch.Each(t.Context(), names, func(i int, name string) error {
		_, err := simulate(fmt.Sprint(dir, "/", i), "amd64", "", closures[i], name)
		return err
	}))
}

func isSibling(a manifests.Artifact) bool { return strings.HasPrefix(a.Why, "tied to") }

// The older node is a server with some headers, each of whose updated packages is set back.
func TestOlderDebianNodeLosesNothing(t *testing.T) {
	wanted, _ := debian.KubesprayPackages(t)
	b := realDebian(t, "amd64", wanted...)
	u, err := b.universe(t.Context())
	require.NoError(t, err)
	installed := strings.Fields("systemd-timesyncd systemd-resolved udev libnss-systemd openssh-server build-essential python3-dev python3-venv libssl-dev libcurl4-openssl-dev libsystemd-dev")
	for name, versions := range u.versions {
		if versions[0].importance() >= 0 {
			installed = append(installed, name)
		}
	}
	requests, err := u.requests(needs(installed...))
	require.NoError(t, err)
	picks, err := u.solve(goals(requests...), nil)
	require.NoError(t, err)
	var status strings.Builder
	update := regexp.MustCompile(`deb12u\d+`)
	for _, p := range picks {
		fmt.Fprintf(&status, "%s\nStatus: install ok installed\n\n", update.ReplaceAllString(string(p.stanza), "deb12u0"))
	}

	artifacts, err := b.lock(t.Context())
	require.NoError(t, err)
	out, err := simulate(t.TempDir(), "amd64", status.String(), artifacts, wanted...)
	require.NoError(t, err)
	assert.NotContains(t, out, "Remv ")
	assert.Contains(t, out, "Inst libcurl4-openssl-dev [")

	out, err = simulate(t.TempDir(), "amd64", status.String(), slices.DeleteFunc(artifacts, isSibling), wanted...)
	assert.True(t, err != nil || strings.Contains(out, "Remv "), "the node should need the siblings:\n%s", out)
}

func TestResolvingIsQuickAndSmall(t *testing.T) {
	wanted, _ := debian.KubesprayPackages(t)
	b := realDebian(t, "amd64", wanted...)
	_, err := b.lock(t.Context())
	require.NoError(t, err)

	// Processor time and all that is allocated, as a busy machine or the collector changes neither.
	cost := func() (time.Duration, uint64) {
		var usage syscall.Rusage
		var memory runtime.MemStats
		require.NoError(t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		runtime.ReadMemStats(&memory)
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), memory.TotalAlloc
	}
	timeBefore, bytesBefore := cost()
	artifacts, err := b.lock(t.Context())
	timeAfter, bytesAfter := cost()
	require.NoError(t, err)
	var size int64
	for _, a := range artifacts {
		size += a.Size
	}
	t.Logf("%d packages of %d MB in %s, allocating %d MB", len(artifacts), size/1e6, timeAfter-timeBefore, (bytesAfter-bytesBefore)/1e6)
	assert.Less(t, timeAfter-timeBefore, 5*time.Second)
	assert.Less(t, bytesAfter-bytesBefore, uint64(500e6))
	assert.Less(t, size, int64(400e6), "the siblings have run away")
}
