package addons

import (
	"fmt"
	"io/fs"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spraycan/spraycan/manifests"
)

func load(description, version string) (*Addon, error) {
	return Load(fstest.MapFS{
		File: {Data: []byte(description)}, "k8s/b.yml": {}, "k8s/a.yaml": {}, "k8s/README.md": {}, "pre.sh": {}, "values.yaml": {Data: []byte("a: yes\r\n")},
	}, "mine", version)
}

func TestLoadReadsShortFormsAsPeopleSaveThem(t *testing.T) {
	addon, err := load("\ufeffname: mine\r\nversion: v1.10\r\n\r\nmanifests: [./k8s/, 'https://example.org/${version}.yaml']\r\nhooks: {pre: pre.sh}\r\n"+
		"charts: {repo: 'oci://example.org/web', version: 1.10, values: values.yaml}\r\n", "1.20")
	require.NoError(t, err)
	assert.Equal(t, &Addon{
		Name: "mine", Version: "v1.20", DefaultVersion: "v1.10", Hooks: Hooks{Pre: []string{"./pre.sh"}},
		Manifests: []manifests.File{{URL: "k8s/a.yaml"}, {URL: "k8s/b.yml"}, {URL: "https://example.org/v1.20.yaml"}},
		Charts:    []Chart{{manifests.Chart{Repo: "oci://example.org", Name: "web", Version: "1.10", Values: "a: yes\n", ValuesFile: "values.yaml"}, "web", "default"}},
	}, addon)
}

func TestLoadNamesTheLineOfEachProblem(t *testing.T) {
	for line, want := range map[string]string{
		"manifest: a.yaml":                    `unknown key "manifest" in the addon; did you mean "manifests"?`,
		"hooks: {unistall: x}":                `did you mean "uninstall"?`,
		"charts: [{namspace: x}]":             `did you mean "namespace"?`,
		"charts: [{name: x}]":                 "a chart needs a repo",
		"manifests: k8s/a.yml":                `k8s/a.yml is not in the addon's directory; did you mean "k8s/a.yaml"?`,
		"manifests: ../a.yaml":                "outside the addon's directory",
		"files: https://me:word@example.org/": "written with credentials",
		"hooks: {post: ./post.sh}":            "post.sh is not in the addon's directory",
		"kubernetes: recent":                  "not a range of versions",
		"images: [UPPER]":                     `image "UPPER"`,
		"requires: [../base]":                 "lower-case letters",
		"version: '1; true'":                  "is not a version",
	} {
		_, err := load("name: mine\n"+line, "")
		require.ErrorContains(t, err, "mine/addon.yaml:2: ", line)
		require.ErrorContains(t, err, want)
	}
	_, err := load("name: mine\nversion: 1.0.0", "2.0.0")
	require.ErrorContains(t, err, "nothing here uses ${version}")
}

func TestEveryCatalogEntryLoadsAtAnyVersion(t *testing.T) {
	names, err := fs.Glob(Catalog(), "*")
	require.NoError(t, err)
	require.Equal(t, []string{"cmk", "gpu-operator", "istio", "multus", "nfd", "ovn4nfv", "rook", "spegel", "virtlet"}, names)
	for _, name := range names {
		dir, err := fs.Sub(Catalog(), name)
		require.NoError(t, err)
		pinned, err := Load(dir, name, "")
		require.NoError(t, err)
		assert.Equal(t, name, pinned.Name)
		other, err := Load(dir, name, "9.9.9")
		require.NoError(t, err)
		other.DefaultVersion = ""
		other.Assert = nil // A condition may name the version from which it holds.
		assert.NotContains(t, fmt.Sprint(other), pinned.Version)
	}
}

func TestRange(t *testing.T) {
	for version, want := range map[string]bool{"1.30.9": false, "v1.31.0": true, "v1.36.2+k3s1": true, "1.37.0": false, "1.4.0": false} {
		assert.Equal(t, want, Range(">= v1.31, <=1.36").Allows(version), version)
	}
	assert.True(t, Range("").Allows("1.2.3"))
	assert.True(t, Range("1.34").Allows("1.34.3"))
	assert.False(t, Range(">1.34").Allows("1.34.3"))
	assert.False(t, Range("<1.34.3").Allows("1.34.3"))
}

func TestARangeComparesAsManyNumbersAsItStates(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }
		number := rapid.IntRange(8, 11)
		minor, patch := number.Draw(t, "minor"), number.Draw(t, "patch")
		written, want := "", true
		for range rapid.IntRange(0, 3).Draw(t, "comparisons") {
			have, bound := minor, number.Draw(t, "bound")
			version := fmt.Sprint("1.", bound)
			if rapid.Bool().Draw(t, "with a patch") {
				last := number.Draw(t, "last")
				version, have, bound = fmt.Sprint(version, ".", last), 100*minor+patch, 100*bound+last
			}
			operator := pick("", "=", "==", "<", "<=", ">", ">=")
			written += operator + pick("", " ") + pick("", "v") + version + pick(" ", ",", ", ")
			want = want && map[string]bool{
				"": have == bound, "=": have == bound, "==": have == bound, "<": have < bound, "<=": have <= bound, ">": have > bound, ">=": have >= bound,
			}[operator]
		}
		require.Equal(t, want, Range(written).Allows(fmt.Sprintf("%s1.%d.%d%s", pick("", "v"), minor, patch, pick("", "+k3s1", "-gke.1"))), written)
	})
}

func TestOrderPutsRequirementsFirst(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var all []*Addon
		for i := range rapid.IntRange(1, 12).Draw(t, "addons") {
			addon := &Addon{Name: fmt.Sprint(i)}
			for _, earlier := range all {
				if rapid.Bool().Draw(t, "requires") {
					addon.Requires = append(addon.Requires, earlier.Name)
				}
			}
			all = append(all, addon)
		}
		sorted, err := Order(rapid.Permutation(all).Draw(t, "listed"))
		require.NoError(t, err)
		require.ElementsMatch(t, all, sorted)
		for i, addon := range sorted {
			require.False(t, slices.ContainsFunc(sorted[i:], func(later *Addon) bool { return slices.Contains(addon.Requires, later.Name) }))
		}
	})
}

func TestOrderNamesEveryProblem(t *testing.T) {
	_, err := Order([]*Addon{{Name: "top", Requires: []string{"rook"}}, {Name: "rook", Requires: []string{"ceph", "tops"}}, {Name: "ceph", Requires: []string{"rook"}}})
	require.ErrorContains(t, err, "cycle: rook -> ceph -> rook;")
	require.ErrorContains(t, err, `addon rook requires tops, which is not among the spec's addons; add it there; did you mean "top"?`)
}
