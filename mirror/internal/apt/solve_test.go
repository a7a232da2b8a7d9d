package apt

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/manifests"
	"github.com/spraycan/spraycan/test/need"
)

func universeOf(lines ...string) *universe {
	u := newUniverse("amd64")
	u.add(packages(lines...), suite{})
	return u
}

func resolveAll(t *testing.T, index []string, wanted ...string) ([]manifests.Artifact, error) {
	c, err := universeOf(index...).resolve(needs(wanted...), logGaps(t.Logf))
	if err != nil {
		return nil, err
	}
	return buildHost{}.artifacts(t.Context(), c)
}

func TestClosure(t *testing.T) {
	for name, c := range map[string]struct {
		index          []string
		wanted, locked string
	}{
		"Pre-Depends on an exact version": {
			[]string{"python3 2; Pre-Depends: python3-minimal (= 2)", "python3-minimal 1", "python3-minimal 2", "python3-minimal 3"},
			"python3", "python3 2, python3-minimal 2",
		},
		"epochs and tildes":                     {[]string{"a 9", "a 1:1~rc1", "a 1:1"}, "a", "a 1:1"},
		"a cycle":                               {[]string{"a 1; Depends: b", "b 1; Depends: a"}, "a", "a 1, b 1"},
		"a folded field":                        {[]string{"a 1; depends: b(>=1),\n c", "b 1", "c 1"}, "a", "a 1, b 1, c 1"},
		"no Recommends":                         {[]string{"a 1; Recommends: b", "b 1"}, "a", "a 1"},
		"an alternative that is there anyway":   {[]string{"a 1; Depends: b | c, d", "b 1", "c 1", "d 1; Depends: c"}, "a", "a 1, c 1, d 1"},
		"an alternative that fails further on":  {[]string{"a 1; Depends: b | c", "b 1; Depends: d", "d 1; Depends: gone", "c 1"}, "a", "a 1, c 1"},
		"an alternative that conflicts":         {[]string{"a 1; Depends: b | c, d | e", "b 1", "c 1", "d 1; Conflicts: b", "e 1; Breaks: b (<< 2)"}, "a", "a 1, c 1, d 1"},
		"an older version, where the new fails": {[]string{"a 2; Depends: gone", "a 1"}, "a", "a 1"},
		"versioned Provides":                    {[]string{"a 1; Depends: v (>= 2)", "b 9; Provides: v", "c 9; Provides: v (= 1)", "d 1; Provides: v (= 2)"}, "a", "a 1, d 1"},
		"the most important provider":           {[]string{"a 1; Depends: awk", "gawk 1; Provides: awk", "mawk 1; Provides: awk; Priority: required"}, "a", "a 1, mawk 1"},
		"a conflict with what it provides":      {[]string{"a 1; Depends: mta", "b 1; Provides: mta; Conflicts: mta"}, "a", "a 1, b 1"},
		"any":                                   {[]string{"a 1; Depends: b:any | c:any", "b 1", "c 1; Multi-Arch: allowed"}, "a", "a 1, c 1"},
		"another architecture":                  {[]string{"a 1; Depends: b:i386 | c | d; Conflicts: d:i386", "b 1", "c 1; Architecture: arm64", "d 1; Architecture: all"}, "a", "a 1, d 1"},
		"a pin with a star":                     {[]string{"docker 5:27.1-1", "docker 5:27.2-1", "docker 5:28.0-1"}, "docker=5:27.*", "docker 5:27.2-1"},
		"a pin that holds a dependency back":    {[]string{"docker 1; Depends: cli", "cli 1", "cli 2"}, "docker cli=1", "cli 1, docker 1"},
		"a virtual name with one provider":      {[]string{"ntpsec 1; Provides: ntp"}, "ntp", "ntpsec 1"},
	} {
		t.Run(name, func(t *testing.T) {
			artifacts, err := resolveAll(t, c.index, strings.Fields(c.wanted)...)
			require.NoError(t, err)
			assert.ElementsMatch(t, strings.Split(c.locked, ", "), locked(artifacts))
			need.Tool(t, "apt-get")
			_, err = simulate(t.TempDir(), "amd64", "", artifacts, strings.Fields(c.wanted)...)
			assert.NoError(t, err)
		})
	}
}

func TestRequestsForDifferentHostsAreAllCarried(t *testing.T) {
	a := newArchive(t)
	a.addSuite("bookworm", "", "docker 1; Depends: lib (= 1)", "docker 2; Depends: lib (= 2)", "lib 1", "lib 2", "chrony 1; Conflicts: ntp", "ntp 1")
	artifacts, err := a.want("docker=1", "docker=2", "chrony", "ntp")
	require.NoError(t, err)
	assert.Len(t, artifacts, 6)
	assert.Equal(t, []string{"package-conflict:debian-12/amd64:chrony,ntp"}, a.gapIDs())
}

func TestPinsThatNoHostCanCombineAreAGap(t *testing.T) {
	a := newArchive(t)
	a.addSuite("bookworm", "", "docker 26", "docker 28; Depends: containerd (>= 7)", "containerd 6", "containerd 7")
	_, err := a.want("docker=26", "docker=28", "containerd=6", "containerd=7")
	require.NoError(t, err)
	assert.Equal(t, []string{"package-conflict:debian-12/amd64:containerd=6,docker=28"}, a.gapIDs())
}

func TestASiblingThatIsLeftOutIsAGapUnlessTheDistributionBrokeIt(t *testing.T) {
	for origin, want := range map[string][]string{
		"Debian": {"package-upgrade:debian-12/amd64:pinned-out"},
		"Vendor": {"package-upgrade:debian-12/amd64:broken", "package-upgrade:debian-12/amd64:pinned-out"},
	} {
		a := newArchive(t)
		a.addSuite("bookworm-security", "Origin: "+origin+"\n", "lib 1", "lib 2", "tool 1", "tool 2",
			"broken 2; Depends: lib (= 2), gone", "pinned-out 2; Depends: lib (= 2), tool (>= 2)")
		_, err := a.want("lib", "tool=1")
		require.NoError(t, err)
		assert.Equal(t, want, a.gapIDs())
	}
}

// kubespray pins Docker's engine, its client and containerd apart, and a host installs them at once.
func TestPinsAreMetOnlyByOtherPins(t *testing.T) {
	index := []string{
		"docker 26; Depends: cli, containerd (>= 6)", "docker 28; Depends: cli, containerd (>= 7)",
		"cli 26", "cli 28", "cli 29", "containerd 5", "containerd 6", "containerd 7", "containerd 8",
	}
	for wanted, want := range map[string]string{
		"docker containerd=6 cli=26":                                  "cli 26, containerd 6, docker 26",
		"docker=26 docker=28 cli=26 cli=28 containerd=6 containerd=7": "cli 26, cli 28, containerd 6, containerd 7, docker 26, docker 28",
	} {
		artifacts, err := resolveAll(t, index, strings.Fields(wanted)...)
		require.NoError(t, err)
		assert.Equal(t, want, strings.Join(locked(artifacts), ", "))
	}
	_, err := resolveAll(t, index, "docker=26", "docker=28", "containerd=5", "containerd=6")
	assert.ErrorContains(t, err, "docker 28 -> containerd (>= 7), but the bundle has containerd 5, containerd 6")
}

func TestUnsolvableRequestShowsItsChain(t *testing.T) {
	index := []string{
		"app 1; Depends: lib", "lib 1; Depends: ssl (>= 3)", "ssl 2", "lost 1; Depends: gone | absent",
		"docker 28; Depends: containerd (>= 7)", "containerd 6", "containerd 7",
		"x 1; Depends: y", "y 1; Conflicts: ssl", "gawk 1; Provides: awk", "mawk 1; Provides: awk",
	}
	for wanted, messages := range map[string][]string{
		"app lost":            {"app 1 -> lib 1 -> ssl (>= 3), but the repositories have only ssl 2", "lost 1 -> gone | absent, which no repository has"},
		"docker containerd=6": {"docker 28 -> containerd (>= 7), but another version is needed: containerd 6"},
		"x ssl":               {"x 1 -> y, but y 1 conflicts with ssl 2"},
		"dokcer containerd=5": {`dokcer (extra.packages): no repository has this package; did you mean "docker"?`, "the repositories have containerd 7, containerd 6"},
		"awk":                 {"virtual package; ask for one of gawk, mawk"},
	} {
		_, err := resolveAll(t, index, strings.Fields(wanted)...)
		assert.ErrorIs(t, err, fault.Usage)
		for _, message := range messages {
			assert.ErrorContains(t, err, message)
		}
	}
}

func TestUnrelatedChoicesAreNotRetried(t *testing.T) {
	index, depends := []string{"p 1; Depends: gone", "q 1; Depends: gone"}, ""
	for i := range 60 {
		index = append(index, fmt.Sprintf("a%d 1", i), fmt.Sprintf("b%d 1", i))
		depends += fmt.Sprintf("a%d | b%[1]d, ", i)
	}
	_, err := resolveAll(t, append(index, "app 1; Depends: "+depends+"p | q"), "app")
	assert.ErrorContains(t, err, "app 1 -> p 1 -> gone, which no repository has")
}

func TestReasons(t *testing.T) {
	wanted := append([]manifests.Need{{Ref: "z", Origin: manifests.OriginRole, Why: "kubespray"}}, needs("a")...)
	c, err := universeOf("a 1; Depends: shared", "z 1; Depends: lib", "lib 1; Depends: shared", "shared 1", "dev 1; Depends: lib (= 1)").resolve(wanted, logGaps(t.Logf))
	require.NoError(t, err)
	reasons := map[string]reason{}
	for d, why := range c.reasons {
		reasons[d.name] = why
	}
	assert.Equal(t, map[string]reason{
		"a": {"extra", "extra.packages"}, "z": {"role", "kubespray"}, "lib": {"role", "needed by z"},
		"shared": {"role", "needed by lib"}, "dev": {"role", "tied to the version of lib"},
	}, reasons)
}

// Real apt judges each case twice: with the closure it keeps the node's packages, and without the sibling it cannot.
func TestOlderNodeKeepsItsPackages(t *testing.T) {
	need.Tool(t, "apt-get")
	for name, c := range map[string]struct{ old, current []string }{
		"an exact version": {
			[]string{"lib 1", "sibling 1; Depends: lib (= 1)"},
			[]string{"lib 2", "sibling 2; Depends: lib (= 2), new", "new 1"},
		},
		"a sibling's sibling": {
			[]string{"lib 1", "common 1", "mid 1; Depends: lib (= 1), common (= 1)", "sibling 1; Depends: common (= 1)"},
			[]string{"lib 2", "common 2", "mid 2; Depends: lib (= 2), common (= 2)", "sibling 2; Depends: common (= 2)"},
		},
		"a narrow range": {
			[]string{"lib 1", "sibling 1; Source: lib; Depends: lib (>= 1), lib (<< 1.1~)"},
			[]string{"lib 2+b1", "sibling 2; Source: lib; Depends: lib (>= 2), lib (<< 2.1~)"},
		},
		"Breaks on the older one": {
			[]string{"lib 1", "sibling 1-1"},
			[]string{"lib 2; Breaks: sibling (<< 1-1+deb12u1~), ancient (<< 0.5)", "sibling 1-1+deb12u2", "ancient 1"},
		},
		"Breaks on every later one": {
			[]string{"lib 1", "sibling 1; Source: lib; Breaks: lib (>> 1)"},
			[]string{"lib 2", "sibling 2; Source: lib; Breaks: lib (>> 2)"},
		},
		"the compiler's runtime, once an exact version moves it": {
			[]string{"gcc-12-base 1", "sibling 1; Depends: gcc-12-base (= 1)"},
			[]string{"lib 2; Depends: gcc-12-base (= 2)", "gcc-12-base 2", "sibling 2; Depends: gcc-12-base (= 2)"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			status := strings.ReplaceAll(packages(c.old...), "\n\n", "\nStatus: install ok installed\n\n")
			artifacts, err := resolveAll(t, append(c.current, "app 1; Depends: lib (>= 2)", "lib-dbg 2; Depends: lib (= 2)"), "app")
			require.NoError(t, err)
			assert.NotContains(t, locked(artifacts), "ancient 1")
			assert.NotContains(t, locked(artifacts), "lib-dbg 2")
			_, err = simulate(t.TempDir(), "amd64", status, artifacts, "--no-remove", "app")
			assert.NoError(t, err)

			fewer := slices.DeleteFunc(artifacts, func(a manifests.Artifact) bool { return a.Name == "sibling" })
			_, err = simulate(t.TempDir(), "amd64", status, fewer, "--no-remove", "app")
			assert.Error(t, err)
		})
	}
}

func TestPackageThatWasNeverUpdatedHasNoSiblings(t *testing.T) {
	a := newArchive(t)
	a.addSuite("bookworm", "Origin: Debian\n", "still 1-1", "still-dev 1-1; Depends: still (= 1-1)", "moved 1-1", "moved-dev 1-1; Depends: moved (= 1-1)")
	a.addSuite("bookworm-security", "Origin: Debian\n", "moved 2-1", "moved-dev 2-1; Depends: moved (= 2-1)")
	artifacts, err := a.want("still", "moved")
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"still 1-1", "moved 2-1", "moved-dev 2-1"}, locked(artifacts))
}

// A solution is found exactly when trying every combination finds one.
func TestSolverAgreesWithBruteForce(t *testing.T) {
	names := []string{"a", "b", "c", "d", "e"}
	target := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom(append(names, "v")).Draw(t, "name") + rapid.SampledFrom([]string{"", "", " (= 1)", " (>= 2)"}).Draw(t, "bound")
	})
	clause := rapid.Map(rapid.SliceOfN(target, 1, 3), func(r []string) string { return strings.Join(r, " | ") })
	rapid.Check(t, func(t *rapid.T) {
		var lines []string
		for i := range 2 * len(names) {
			lines = append(lines, fmt.Sprintf("%s %d; Depends: %s; Conflicts: %s; Provides: %s", names[i/2], i%2+1,
				strings.Join(rapid.SliceOfN(clause, 1, 3).Draw(t, "depends"), ", "),
				strings.Join(rapid.SliceOfN(target, 0, 2).Draw(t, "conflicts"), ", "),
				rapid.SampledFrom([]string{"", "", "v", "v (= 2)"}).Draw(t, "provides")))
		}
		u := universeOf(lines...)
		sets := [][]*deb{{u.versions["a"][0]}, {u.versions["a"][1]}}
		for _, name := range names[1:] {
			for _, set := range sets {
				sets = append(sets, append(slices.Clone(set), u.versions[name][0]), append(slices.Clone(set), u.versions[name][1]))
			}
		}
		picks, err := u.solve(goals(request{candidates: u.versions["a"]}), nil)
		require.Equal(t, slices.ContainsFunc(sets, installable), err == nil, "%v", err)
		var found []*deb
		for _, p := range picks {
			found = append(found, p.deb)
		}
		require.True(t, installable(found))
		require.Equal(t, err == nil, slices.ContainsFunc(found, func(d *deb) bool { return d.name == "a" }))
	})
}

func installable(set []*deb) bool {
	for _, d := range set {
		for _, wanted := range d.withRelations().depends {
			if !slices.ContainsFunc(set, func(other *deb) bool { return slices.ContainsFunc(wanted, other.is) }) {
				return false
			}
		}
		if slices.ContainsFunc(set, func(other *deb) bool { return other != d && slices.ContainsFunc(d.conflicts, other.is) }) {
			return false
		}
	}
	return true
}

func TestAnyIndexTextResolvesOrFailsCleanly(t *testing.T) {
	pieces := []string{"\n", "\n\n", " ", ":", "(", ")", "|", ",", "=", "<<", "a", "1", "\nDepends: ", "\nProvides: ", "\nBreaks: ", "\nVersion: ", "\n\nPackage: a\nArchitecture: all\nVersion: "}
	rapid.Check(t, func(t *rapid.T) {
		u := newUniverse("amd64")
		u.add(strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "file"), ""), suite{})
		if c, err := u.resolve(needs("a"), logGaps(t.Logf)); err == nil {
			require.NotEmpty(t, c.order)
		} else {
			require.ErrorIs(t, err, fault.Usage)
		}
	})
}
