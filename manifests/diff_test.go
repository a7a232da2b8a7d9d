package manifests

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func numberedBlob(n int) Blob { return Blob{Digest: fmt.Sprintf("sha256:%064x", n), Size: 1 << n} }

func TestVersionsAreToldFromNames(t *testing.T) {
	for url, want := range map[string][2]string{
		"https://dl.k8s.io/release/v1.34.3/bin/linux/arm64/kubelet": {"https://dl.k8s.io/release/*/bin/linux/arm64/kubelet", "v1.34.3"},
		"http://10.0.0.1:8080/v2/tool-1.4.0-rc.1.tgz":               {"http://10.0.0.1:8080/*/tool-*.tgz", "1.4.0-rc.1"},
		"https://example.org/cri-o.amd64.1.34.3.tar.gz":             {"https://example.org/cri-o.amd64.*.tar.gz", "1.34.3"},
		"https://example.org/20240305/x86_64/runsc":                 {"https://example.org/*/x86_64/runsc", "20240305"},
		"https://example.org/latest/k8s.sh":                         {"https://example.org/latest/k8s.sh", ""},
	} {
		name, version := identify(Artifact{Need: Need{Kind: KindFile, Ref: url}})
		assert.Equal(t, want, [2]string{name, version})
	}
}

func TestSettingsAndJumps(t *testing.T) {
	kubelet := func(version string) []Artifact {
		return []Artifact{{Need: Need{Kind: KindFile, Ref: "https://example.org/" + version + "/kubelet", Origin: OriginDownloads}}}
	}
	old := &Lock{Kubespray: "v2.28.1", Vars: "same: 1\ngone:\nlist:\n  - a\n", Artifacts: kubelet("v1.32.8"),
		Addons: []LockedAddon{{"nfd", "1", numberedBlob(1)}, {"multus", "4", numberedBlob(2)}}}
	next := &Lock{Kubespray: "v2.31.0", Vars: "list:\n  - a\n  - \"1.30\"\nsame: 1\n", Artifacts: kubelet("v1.34.3"),
		Addons: []LockedAddon{{"multus", "4", numberedBlob(2)}, {"nfd", "2", numberedBlob(3)}},
		Policy: Policy{Exclude: []Exclusion{{Ref: "a:*", Reason: "unused"}}, External: []string{"harbor.example"}}}
	diff := Compare(old, next)
	assert.Equal(t, []Setting{
		{"addons", "nfd, multus", "multus, nfd"}, {"addons.nfd", "1 sha256:000000000000", "2 sha256:000000000000"},
		{"exclude a:*", "", "unused"}, {"external", "", "harbor.example"}, {"kubernetes", "1.32.8", "1.34.3"},
		{"kubespray", "v2.28.1", "v2.31.0"}, {"vars.gone", "null", ""}, {"vars.list", "[a]", `[a, "1.30"]`},
	}, diff.Settings)
	assert.Equal(t, []Jump{
		{"kubespray", "v2.28.1", "v2.31.0", []string{"v2.29", "v2.30"}}, {"Kubernetes", "1.32.8", "1.34.3", []string{"1.33"}},
	}, diff.Jumps)
	assert.EqualValues(t, 8, diff.Carry, "an addon's directory has to cross too")
	assert.Empty(t, Compare(next, old).Jumps)
	two := &Lock{Artifacts: append(kubelet("v1.32.8"), kubelet("v1.33.1")...)}
	assert.Equal(t, diff.Jumps[1:], Compare(two, next).Jumps, "the older of two clusters")
}

// drawLock draws from few names, versions and blobs, so that two locks overlap. It also returns
// how many versions of each thing the lock has.
func drawLock(t *rapid.T) (*Lock, map[string]int) {
	type choice struct{ form, name, version, arch int }
	lock, counts := &Lock{}, map[string]int{}
	for _, c := range rapid.SliceOfDistinct(rapid.Custom(func(t *rapid.T) choice {
		draw := func(n int) int { return rapid.IntRange(0, n).Draw(t, "n") }
		return choice{draw(3), draw(1), 9 + draw(2), draw(1)}
	}), rapid.ID).Draw(t, "artifacts") {
		blob := func() Blob { return numberedBlob(rapid.IntRange(0, 12).Draw(t, "blob")) }
		arch := []string{"amd64", "arm64"}[c.arch]
		name, version := fmt.Sprint("thing", c.name), fmt.Sprintf("1.%d.0", c.version)
		a := Artifact{Blob: blob(), Need: Need{Platforms: []string{"linux/" + arch}}}
		switch c.form {
		case 0:
			a.Kind, a.Ref = KindFile, fmt.Sprintf("https://example.org/v%s/%s-%[1]s.%[3]s.tgz", version, name, arch)
		case 1:
			a.Kind, a.Ref, a.Parts = KindImage, name+"-"+arch+":"+version, []Part{{Blob: blob()}}
		case 2:
			a.Kind, a.Ref = KindChart, "https://example.org/"+arch+" "+name+" "+version
		default:
			a.Kind, a.Ref, a.Set, a.Name, a.Version = KindPackage, "https://example.org/"+name+"_"+version+"_all.deb", "apt/"+arch, name, version
		}
		lock.Artifacts = append(lock.Artifacts, a)
		counts[fmt.Sprint(c.form, name, arch)]++
	}
	return lock, counts
}

func TestADiffLeadsFromOneLockToTheOther(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		old, oldCounts := drawLock(t)
		next, nextCounts := drawLock(t)
		diff := Compare(old, next)
		pins := func(lock *Lock) (all []string) {
			for _, a := range lock.Artifacts {
				all = append(all, fmt.Sprint(a.Ref, a.Platforms, a.Blob))
			}
			return all
		}
		applied, shares := pins(old), int64(0)
		for _, change := range slices.Concat(diff.Removed, diff.Changed, diff.Added) {
			if p := change.Old; p != nil {
				i := slices.Index(applied, fmt.Sprint(p.Ref, p.Platforms, p.Blob))
				require.GreaterOrEqual(t, i, 0)
				applied = slices.Delete(applied, i, i+1)
			}
			if p := change.New; p != nil {
				applied = append(applied, fmt.Sprint(p.Ref, p.Platforms, p.Blob))
			}
			shares += change.Carry
		}
		require.ElementsMatch(t, pins(next), applied)

		// Each blob's size is a bit of its own.
		bits := func(lock *Lock) (set int64) {
			for _, a := range lock.Artifacts {
				for _, blob := range a.Blobs() {
					set |= blob.Size
				}
			}
			return set
		}
		require.Equal(t, bits(next)&^bits(old), diff.Carry)
		require.Equal(t, bits(next), diff.Total)
		require.Equal(t, diff.Carry, shares)

		paired := 0
		for thing, count := range oldCounts {
			paired += min(count, nextCounts[thing])
		}
		require.Equal(t, paired, len(diff.Changed)+diff.Unchanged, "a new version is one change")
		for _, change := range diff.Changed {
			require.Equal(t, change.Old.Platforms, change.New.Platforms)
		}
		require.Len(t, Compare(next, old).Removed, len(diff.Added))
		require.True(t, Compare(old, old).Empty())
		require.Equal(t, bits(next), Compare(nil, next).Carry)
	})
}
